#include "ctl/files.h"

#include "base/cleanup.h"
#include "base/message.h"
#include "base/size.h"
#include "base/text.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

char *input_from_file(const char *path, size_t max_bytes, const char *kind, struct file_text *text)
{
    *text = (struct file_text){0};
    FILE *in = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!in)
        return must(strdup(strerror(errno)));
    while (!feof(in) && !ferror(in) && text->length <= max_bytes) {
        text->bytes = must(realloc(text->bytes, text->length + MIB));
        text->length += fread(text->bytes + text->length, 1, MIB, in);
    }
    char *fault = NULL;
    if (ferror(in))
        fault = must(strdup(strerror(errno)));
    else if (text->length > max_bytes)
        fault = text_format("it is over %s, which no %s is", SIZE_TEXT(max_bytes), kind);
    if (in != stdin)
        fclose(in);
    return fault;
}

static bool write_and_close(FILE *out, output_writer *write_content, const void *subject)
{
    if (!out)
        return false;
    write_content(out, subject);
    bool written = !ferror(out);
    return fclose(out) == 0 && written;
}

static bool replace(const char *path, output_writer *write_content, const void *subject)
{
    /* The suffix keeps it from node_exporter, which reads every name that ends in .prom. */
    AUTO_FREE char *temporary = text_format("%s.XXXXXX", path);
    int fd = mkstemp(temporary);
    if (fd < 0)
        return false;
    /* mkstemp keeps the file private, and the reader is often another user. */
    mode_t mask = umask(0);
    umask(mask);
    fchmod(fd, 0666 & ~mask);
    if (write_and_close(fdopen(fd, "w"), write_content, subject) && rename(temporary, path) == 0)
        return true;
    int error = errno;
    unlink(temporary);
    errno = error;
    return false;
}

/* /dev/stdout may lead to a log that is being appended to, which must not be replaced. */
static bool is_stdout(const char *path)
{
    return text_list_has("- /dev/stdout /dev/fd/1 /proc/self/fd/1", " ", path);
}

int output_to_file(const char *path, output_writer *write_content, const void *subject)
{
    if (is_stdout(path)) {
        write_content(stdout, subject);
        return 0;
    }
    struct stat status;
    bool in_place = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    AUTO_FREE char *link_target = realpath(path, NULL);
    if (in_place ? write_and_close(fopen(path, "we"), write_content, subject)
                 : replace(link_target ? link_target : path, write_content, subject))
        return 0;
    message("cannot write %s: %s", path, strerror(errno));
    return STATUS_OWN_FAILURE;
}
