#include "shim/shim_log.h"

#include "base/environment.h"
#include "shim/system.h"

#include <time.h>

#define MAX_PATH_SHOWN 256
#define MAX_TEXT_BYTES 160
#define DAY_S 86400

static char *append_digits(char *end, unsigned long number, int digits, char after)
{
    for (int i = digits; i-- > 0; number /= 10)
        end[i] = (char)('0' + number % 10);
    end[digits] = after;
    return end + digits + 1;
}

/* Every fourth year is a leap year until 2100. */
static unsigned long days_in_month(unsigned long year, unsigned long month)
{
    static const char DAYS[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return (unsigned long)DAYS[month] + (month == 1 && year % 4 == 0);
}

static char *append_time(char *end)
{
    struct {
        unsigned long s, ns;
    } now = {0, 0};
    syscall(SYS_clock_gettime, CLOCK_REALTIME, &now);
    unsigned long year = 1970, month = 0, day = now.s / DAY_S;
    while (day >= days_in_month(year, month)) {
        day -= days_in_month(year, month);
        month = (month + 1) % 12;
        year += month == 0;
    }
    end = append_digits(end, year, 4, '-');
    end = append_digits(end, month + 1, 2, '-');
    end = append_digits(end, day + 1, 2, 'T');
    end = append_digits(end, now.s % DAY_S / 3600, 2, ':');
    end = append_digits(end, now.s / 60 % 60, 2, ':');
    end = append_digits(end, now.s % 60, 2, '.');
    return append_digits(end, now.ns / 1000000, 3, 'Z');
}

static char *append_printable(char *end, const char *text, size_t max_bytes)
{
    for (size_t i = 0; i < max_bytes && text[i]; i++)
        *end++ = (char)(text[i] >= ' ' && text[i] <= '~' ? text[i] : '?');
    return end;
}

void shim_log(const struct guard *guard, const char *path, const char *text, int error)
{
    const char *log_path = environment_get(guard->variables, VARIABLE_LOG);
    if (!log_path)
        return;
    char line[MAX_PATH_SHOWN + MAX_TEXT_BYTES + 96];
    char *end = string_append(append_time(string_append(line, "[")), " ");
    end = string_append(string_append_number(end, (unsigned long)syscall(SYS_getpid)), "] ");
    end = string_append(append_printable(end, path, MAX_PATH_SHOWN), ": ");
    end = append_printable(end, text, MAX_TEXT_BYTES);
    if (error)
        end = string_append(string_append_number(string_append(end, " (errno "), (unsigned)error),
                            ")");
    *end++ = '\n';
    /* The wrapper has created the file, unless the name is of no use from here. */
    system_append(log_path, line, (size_t)(end - line));
}
