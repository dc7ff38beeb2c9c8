/* What the kernel and the loader will make of a program's file. */
#pragma once

#include <stdbool.h>

enum image_kind {
    IMAGE_UNKNOWN, /* missing or unreadable, or its interpreter is */
    IMAGE_DYNAMIC, /* it will load the shim */
    IMAGE_STATIC,
    IMAGE_32_BIT,  /* it runs on this machine, but cannot load the shim */
    IMAGE_FOREIGN, /* for another machine: it needs an emulator */
    IMAGE_SET_ID,  /* it will run as another user or group, and ignore LD_PRELOAD */
    IMAGE_TEXT,    /* neither ELF nor #!: the exec fails, and its caller may then try a shell */
};

/* A script is of its interpreter's kind. is_script may be NULL. */
enum image_kind image_examine(const char *path, bool *is_script);
