#include "fuzz.h"

#include "base/file.h"

static const struct words *served_texts;
static size_t first_served_place;

int LLVMFuzzerTestOneInput(const char *data, size_t size);

/* Every text gets an allocation of its own length, so that ASan sees a read past its end. */
int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    AUTO_FREE char *copy = must(strndup(data, size));
    AUTO_WORDS struct words texts = {0};
    for (char *rest = copy, *text; (text = strsep(&rest, "\f"));)
        words_add(&texts, text);
    fuzz_one(&texts);
    served_texts = NULL;
    return 0;
}

const char *fuzz_text(const struct words *texts, size_t place)
{
    return place < texts->count ? texts->items[place] : NULL;
}

void fuzz_serve_files(const struct words *texts, size_t first_place)
{
    served_texts = texts;
    first_served_place = first_place;
}

/* The linker's --wrap=file_read chooses the name. */
char *served_file(const char *path, size_t max_bytes, size_t *length) __asm__("__wrap_file_read");

char *served_file(const char *path, size_t max_bytes, size_t *length)
{
    for (size_t i = first_served_place; served_texts && i + 1 < served_texts->count; i += 2) {
        const char *name = served_texts->items[i], *content = served_texts->items[i + 1];
        if (!text_ends_with(path, name) || strlen(content) > max_bytes)
            continue;
        if (length)
            *length = strlen(content);
        return must(strdup(content));
    }
    return NULL;
}

FILE *capture_begin(struct capture *capture)
{
    return capture->out = must(open_memstream(&capture->text, &capture->length));
}

char *capture_end(struct capture *capture)
{
    fclose(capture->out);
    assert(strlen(capture->text) == capture->length);
    return capture->text;
}

bool is_plain_text(const char *text)
{
    AUTO_FREE char *line = must(strdup(text));
    for (char *newline = line; (newline = strchr(newline, '\n'));)
        *newline = ' ';
    AUTO_FREE char *printable = text_printable(line);
    return strcmp(printable, line) == 0;
}

static void remove_scratch_dir(void)
{
    file_remove_tree(fuzz_scratch_dir());
}

const char *fuzz_scratch_dir(void)
{
    static char dir[] = P_tmpdir "/buildguard-fuzz.XXXXXX";
    static bool made;
    if (!made) {
        must(mkdtemp(dir));
        made = true;
        atexit(remove_scratch_dir);
    }
    return dir;
}
