#include "ctl/input_file.h"

#include "base/size.h"
#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *input_from_file(const char *path, size_t max_bytes, const char *kind, struct input_text *text)
{
    *text = (struct input_text){0};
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
