#include "qplot/render/gallery.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/files.h"
#include "qplot/support/memory.h"
#include "qplot/support/process.h"

enum {
    LARGEST_PICTURE = 256 << 20,
    GNUPLOT_SECONDS = 120,
};

struct qplot_gallery *qplot_gallery_new(const char *directory, enum qplot_picture format)
{
    struct qplot_gallery *gallery = qplot_allocate(1, sizeof *gallery);

    gallery->directory = qplot_format("%s", directory);
    gallery->format = format;
    gallery->lock = -1;
    return gallery;
}

static void free_drawing(struct qplot_drawing *drawing)
{
    if (drawing->script)
        qplot_string_end(&drawing->commands);
    for (size_t i = 0; i < drawing->hover_count; i++)
        free(drawing->hovers[i].text);
    free(drawing->hovers);
    free(drawing->commands.text);
    free(drawing->name);
    free(drawing->title);
    free(drawing->svg);
    free(drawing);
}

void qplot_gallery_free(struct qplot_gallery *gallery)
{
    if (!gallery)
        return;
    for (size_t i = 0; i < gallery->drawing_count; i++)
        free_drawing(gallery->drawings[i]);
    if (gallery->lock >= 0)
        close(gallery->lock);
    free(gallery->drawings);
    free(gallery->directory);
    free(gallery);
}

struct qplot_drawing *qplot_gallery_add(struct qplot_gallery *gallery, const char *name, const char *title,
                                        int width, int height)
{
    struct qplot_drawing *drawing = qplot_allocate(1, sizeof *drawing);

    drawing->script = qplot_string_begin(&drawing->commands);
    drawing->name = qplot_format("%s", name);
    drawing->title = qplot_format("%s", title);
    drawing->width = width;
    drawing->height = height;
    drawing->format = gallery->format;
    gallery->drawings = qplot_grow(gallery->drawings, gallery->drawing_count, sizeof(struct qplot_drawing *));
    gallery->drawings[gallery->drawing_count++] = drawing;
    return drawing;
}

static char *path_of(const struct qplot_gallery *gallery, const char *stem, const char *extension)
{
    return qplot_format("%s/%s.%s", gallery->directory, stem, extension);
}

static bool remove_file(const struct qplot_gallery *gallery, const char *stem, const char *extension)
{
    char *path = path_of(gallery, stem, extension);
    bool removed = unlink(path) == 0;

    free(path);
    return removed;
}

static enum qplot_script_state state_of(const struct qplot_gallery *gallery, const char *stem)
{
    char *path = path_of(gallery, stem, "gp");
    enum qplot_script_state state = qplot_script_state(path);

    free(path);
    return state;
}

/* Rename the drawing until its script is not one that the user has edited. */
static void avoid_edited_scripts(const struct qplot_gallery *gallery, struct qplot_drawing *drawing)
{
    char *wanted = qplot_format("%s", drawing->name);

    for (int attempt = 1; state_of(gallery, drawing->name) == QPLOT_SCRIPT_EDITED; attempt++) {
        free(drawing->name);
        drawing->name =
            attempt == 1 ? qplot_format("%s.new", wanted) : qplot_format("%s.new%d", wanted, attempt);
    }
    if (strcmp(wanted, drawing->name) != 0)
        qprof_warn("%s/%s.gp was edited, so it and its picture are kept; the current figures are in %s.gp",
                   gallery->directory, wanted, drawing->name);
    free(wanted);
}

static int save_script(const struct qplot_gallery *gallery, struct qplot_drawing *drawing)
{
    qplot_string_end(&drawing->commands);
    drawing->script = NULL;
    avoid_edited_scripts(gallery, drawing);

    char *path = path_of(gallery, drawing->name, "gp");
    char *text = qplot_script_compose(drawing, drawing->name);
    int result = qprof_replace_file(path, text, strlen(text));
    free(text);
    free(path);
    return result;
}

struct command_line {
    char **words;
    size_t count;
};

static void add_word(struct command_line *line, char *word)
{
    line->words = qplot_grow(line->words, line->count, sizeof *line->words);
    line->words[line->count++] = word;
}

/* A picture left in another format is drawn again, since it would otherwise show an earlier run. */
static bool is_wanted(const struct qplot_gallery *gallery, const struct qplot_drawing *drawing,
                      enum qplot_picture format)
{
    if (format == QPLOT_PICTURE_TERMINAL)
        return format == gallery->format && !drawing->minor;
    return remove_file(gallery, drawing->name, qplot_picture_name(format)) || format == QPLOT_PICTURE_SVG ||
           format == gallery->format;
}

/* One gnuplot draws everything: starting it takes longer than most pictures do. */
static struct command_line gnuplot_command(const struct qplot_gallery *gallery)
{
    struct command_line line = {0};

    add_word(&line, qplot_format("gnuplot"));
    add_word(&line, qplot_format("--default-settings"));
    for (enum qplot_picture format = 0; format <= QPLOT_PICTURE_TERMINAL; format++) {
        add_word(&line, qplot_format("-e"));
        add_word(&line, qplot_format("format='%s'", qplot_picture_name(format)));
        for (size_t i = 0; i < gallery->drawing_count; i++) {
            if (is_wanted(gallery, gallery->drawings[i], format))
                add_word(&line, qplot_format("./%s.gp", gallery->drawings[i]->name));
        }
    }
    add_word(&line, NULL);
    return line;
}

/* gnuplot pads every line, and parts pictures with a form feed. */
static void print_trimmed(FILE *out, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n\f"), kept = length;
        while (kept > 0 && text[kept - 1] == ' ')
            kept--;
        fprintf(out, "%.*s\n", (int)kept, text);
        text += length + (text[length] != '\0');
    }
}

static void run_gnuplot(const struct qplot_gallery *gallery, FILE *terminal)
{
    struct command_line line = gnuplot_command(gallery);
    struct qplot_process process = {
        .arguments = (const char *const *)line.words,
        .environment = (const char *const[]){"GNUTERM=dumb", "LC_ALL=C.UTF-8", NULL},
        .directory = gallery->directory,
        .input.kind = QPLOT_STREAM_NULL,
        .output.kind = QPLOT_STREAM_CAPTURE,
        .errors.kind = QPLOT_STREAM_CAPTURE,
        .time_limit = GNUPLOT_SECONDS,
    };
    struct qplot_outcome outcome;
    struct qprof_error error;
    int result = qplot_process_run(&process, &outcome, &error);

    if (outcome.interrupt)
        raise(outcome.interrupt);
    if (result == -ENOENT) {
        qprof_warn(
            "gnuplot is not installed, so there are scripts but no pictures; get it without root by "
            "'module load gnuplot' or 'conda install -c conda-forge gnuplot', or as root by 'apt install "
            "gnuplot-nox' or 'dnf install gnuplot'");
    } else if (result != 0) {
        qprof_warn("no pictures were drawn: %s", error.text);
    } else if (outcome.status != 0 || *outcome.errors) {
        qprof_warn("gnuplot %s; the scripts in %s need version 5.4 or later, with cairo for PNG and PDF\n%s",
                   outcome.status ? "failed" : "gave a warning", gallery->directory, outcome.errors);
    }
    if (result == 0 && terminal)
        print_trimmed(terminal, outcome.output);
    qplot_outcome_free(&outcome);
    for (size_t i = 0; i < line.count; i++)
        free(line.words[i]);
    free(line.words);
}

static void read_picture(const struct qplot_gallery *gallery, struct qplot_drawing *drawing)
{
    char *path = path_of(gallery, drawing->name, "svg");

    if (qprof_read_file(path, LARGEST_PICTURE, &drawing->svg, NULL) == 0 && !strstr(drawing->svg, "</svg>")) {
        free(drawing->svg);
        drawing->svg = NULL;
    }
    free(path);
}

int qplot_gallery_render(struct qplot_gallery *gallery, FILE *terminal, struct qprof_error *error)
{
    int result = qprof_make_directories(gallery->directory);

    if (gallery->lock < 0 && (gallery->lock = open(gallery->directory, O_RDONLY | O_CLOEXEC)) >= 0)
        flock(gallery->lock, LOCK_EX);
    for (size_t i = 0; result == 0 && i < gallery->drawing_count; i++)
        result = save_script(gallery, gallery->drawings[i]);
    if (result != 0)
        return qprof_fail(error, result, "cannot write pictures to %s: %s; name another folder with --output",
                          gallery->directory, strerror(-result));
    if (gallery->drawing_count > 0)
        run_gnuplot(gallery, terminal);
    for (size_t i = 0; i < gallery->drawing_count; i++)
        read_picture(gallery, gallery->drawings[i]);
    return 0;
}

static bool is_current(const struct qplot_gallery *gallery, const char *stem)
{
    for (size_t i = 0; i < gallery->drawing_count; i++) {
        if (strcmp(gallery->drawings[i]->name, stem) == 0)
            return true;
    }
    return false;
}

void qplot_gallery_remove_stale(const struct qplot_gallery *gallery)
{
    DIR *folder = opendir(gallery->directory);

    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *extension = strrchr(entry->d_name, '.');
        if (!extension || strcmp(extension, ".gp") != 0)
            continue;
        char *stem = qplot_format("%.*s", (int)(extension - entry->d_name), entry->d_name);
        if (!is_current(gallery, stem) && state_of(gallery, stem) == QPLOT_SCRIPT_UNTOUCHED) {
            remove_file(gallery, stem, "gp");
            for (enum qplot_picture format = 0; format < QPLOT_PICTURE_TERMINAL; format++)
                remove_file(gallery, stem, qplot_picture_name(format));
        }
        free(stem);
    }
    closedir(folder);
}
