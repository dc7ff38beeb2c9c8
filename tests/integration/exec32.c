/* A 32-bit x86 program that needs no C library, and execs its arguments with no environment. */
__asm__(".globl _start\n"
        "_start: mov 8(%esp), %ebx\n"
        "lea 8(%esp), %ecx\n"
        "xor %edx, %edx\n"
        "mov $11, %eax\n" /* execve */
        "int $0x80\n"
        "mov %eax, %ebx\n"
        "mov $1, %eax\n" /* exit */
        "int $0x80\n");
