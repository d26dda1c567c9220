/* The lesson on the terminal, in pictures and on a page. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/files.h"
#include "qplot/present/outputs.h"
#include "qplot/present/roofline.h"
#include "qplot/render/gallery.h"
#include "qplot/render/page.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"
#include "qplot/walkthrough/lesson.h"

static const char *const titles[QPLOT_VERSIONS] = {
    "ver0: the plain loop", "ver1: vectorise",           "ver2: tile",
    "ver3: pad and align",  "ver4: non-temporal stores",
};

/* Each picture is also drawn for a phone. Both are NULL where there is nothing to draw. */
struct picture {
    struct qplot_drawing *wide, *narrow;
};

struct pictures {
    struct picture path, recorded_path;
    struct picture level[QPROF_LEVEL_COUNT];
    struct picture version[QPLOT_VERSIONS];
    struct picture version_at[QPLOT_VERSIONS][QPROF_LEVEL_COUNT];
};

struct canvas {
    struct qplot_gallery *wide, *narrow; /* the second may be NULL */
    const struct qplot_lesson *lesson;
};

/* Versions from `first` to `last`, joined by arrows. Levels are as in struct qplot_roofline and its arrows.
 */
struct view {
    int first, last;
    unsigned levels;
    bool earlier_are_faint;
    unsigned arrow_levels;
};

/* Takes over `name` and `title`. */
static struct picture draw(const struct canvas *canvas, const struct qplot_stencil_run *run, struct view view,
                           char *name, char *title)
{
    struct qplot_roofline_point points[QPLOT_VERSIONS];
    struct qplot_arrow arrows[QPLOT_VERSIONS];
    size_t count = 0;
    char *sources = qplot_caption(&run->analysis), *narrow_name = qplot_format("%s-narrow", name);
    char *caption = qplot_format(
        "%s%s", run == &canvas->lesson->recorded ? "Recorded, not measured here. " : "", sources);

    for (int version = view.last; version >= view.first; version--, count++) {
        points[count] =
            (struct qplot_roofline_point){run->version[version], NULL, view.earlier_are_faint && count};
        arrows[count] = (struct qplot_arrow){count + 1, count, view.arrow_levels};
    }
    /* The first picture and the whole path show every roof. */
    struct qplot_roofline roofline = {
        name,        title,     caption,
        view.levels, points,    count,
        arrows,      count - 1, .close_up = view.levels || (view.earlier_are_faint && count > 1)};
    struct picture picture = {qplot_draw_roofline(canvas->wide, &roofline), NULL};
    roofline.name = narrow_name;
    roofline.narrow = true;
    picture.narrow = canvas->narrow ? qplot_draw_roofline(canvas->narrow, &roofline) : NULL;
    free(sources);
    free(caption);
    free(narrow_name);
    free(name);
    free(title);
    return picture;
}

static const struct view whole_path = {.last = QPLOT_VERSIONS - 1};

static struct picture draw_path(const struct canvas *canvas)
{
    return draw(canvas, &canvas->lesson->own, whole_path, qplot_format("path"),
                qplot_format("The stencil from ver0 to ver4"));
}

static void draw_all(const struct canvas *canvas, struct pictures *pictures)
{
    const struct qplot_stencil_run *run = canvas->lesson->counted;

    pictures->path = draw_path(canvas);
    if (run != &canvas->lesson->own)
        pictures->recorded_path = draw(canvas, run, whole_path, qplot_format("recorded-path"),
                                       qplot_format("The stencil from ver0 to ver4, as recorded"));
    for (int version = 0; version < QPLOT_VERSIONS; version++) {
        struct view step = {version ? version - 1 : 0, version, 0, true,
                            1U << qplot_lesson_level(canvas->lesson, version)};
        pictures->version[version] =
            draw(canvas, run, step, qplot_format("ver%d", version), qplot_format("%s", titles[version]));
    }
    for (int level = 0; level < QPROF_LEVEL_COUNT; level++) {
        const char *key = qprof_level_key(level), *name = qprof_level_name(level);
        if (!run->analysis.has_level[level])
            continue;
        pictures->level[level] =
            draw(canvas, run, (struct view){0, QPLOT_VERSIONS - 1, 1U << level, false, 0},
                 qplot_format("%s", key), qplot_format("From ver0 to ver4 at %s", name));
        for (int version = 0; version < QPLOT_VERSIONS; version++)
            pictures->version_at[version][level] = draw(
                canvas, run, (struct view){0, version, 1U << level, true, 0},
                qplot_format("ver%d-%s", version, key), qplot_format("%s, at %s", titles[version], name));
    }
}

/* The versions are one loop's history, so a report's ranks, classes and savings would mislead here. */
static void print_summary(FILE *out, const struct qplot_lesson *lesson, bool html)
{
    static const struct qplot_column columns[] = {
        {"version", "version", QPLOT_NUMBER, .optional = true},
        {"gflops", "GFLOP/s", QPLOT_NUMBER, .optional = true},
        {"bound", "bound", QPLOT_NUMBER, .optional = true},
        {"roof_gflops", "roof\nGFLOP/s", QPLOT_NUMBER, .optional = true},
        {"roof_fraction", "of\nroof", QPLOT_PERCENT, .optional = true},
        {"ai_l1", "L1\nflop/B", QPLOT_NUMBER, .optional = true},
        {"ai_l2", "L2\nflop/B", QPLOT_NUMBER, .optional = true},
        {"ai_l3", "L3\nflop/B", QPLOT_NUMBER, .optional = true},
        {"ai_l4", "L4\nflop/B", QPLOT_NUMBER, .optional = true},
        {"ai_ram", "RAM\nflop/B", QPLOT_NUMBER, .optional = true},
    };
    struct qplot_table *table = qplot_begin_section(out, columns, QPROF_COUNT_OF(columns), html);

    for (int version = 0; version < QPLOT_VERSIONS; version++) {
        const struct qplot_codelet *codelet = lesson->own.version[version];
        qplot_table_text(table, titles[version]);
        qplot_table_number(table, codelet->gflops);
        qplot_table_text(table, qplot_bound_name(codelet->bound));
        qplot_table_number(table, codelet->roof_gflops);
        qplot_table_number(table, codelet->roof_fraction);
        for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
            qplot_table_marked(table, codelet->level[level].estimated ? "~" : "",
                               codelet->level[level].intensity);
    }
    qplot_table_end(table);
}

/* What the reader must know of the roofs and the caches, one paragraph a line. */
static char *caveats(const struct qplot_lesson *lesson)
{
    const struct qplot_ceilings *ceilings = &lesson->own.ceilings;
    const char *assumed = lesson->counted == &lesson->own ? ceilings->machine->assumed : "";

    return qplot_format("%s%s%s%s%s", ceilings->note ? ceilings->note : "", ceilings->note ? "\n" : "",
                        *assumed ? "Note that " : "", assumed, *assumed ? ".\n" : "");
}

static void print_heading(const char *heading)
{
    putchar('\n');
    qplot_emphasise(stdout, QPLOT_BOLD);
    fputs(heading, stdout);
    qplot_emphasise(stdout, QPLOT_PLAIN);
    putchar('\n');
}

static void print_lesson(const struct qplot_lesson *lesson)
{
    qplot_print_lines(stdout, "", qplot_lesson_opening(lesson));
    for (int version = 0; version < QPLOT_VERSIONS; version++) {
        char *change = qplot_lesson_change(version);
        print_heading(titles[version]);
        printf("\n%s\n", change);
        free(change);
        qplot_print_lines(stdout, "  = ", qplot_lesson_result(lesson, version));
        putchar('\n');
        qplot_print_lines(stdout, "  * ", qplot_lesson_reasons(lesson, version));
    }
    print_heading("All five versions");
    print_summary(stdout, lesson, false);
    putchar('\n');
    qplot_print_lines(stdout, "", caveats(lesson));
}

static void write_picture(FILE *out, struct picture picture)
{
    qplot_html_drawing(out, picture.wide);
    if (picture.narrow && picture.narrow->svg)
        qplot_html_drawing(out, picture.narrow);
}

static void write_change(FILE *out, int version)
{
    char *change = qplot_lesson_change(version);

    fputs("<pre class=change>", out);
    for (char *rest = change, *line; (line = strsep(&rest, "\n")) && *line;) {
        size_t lead = 2 + strspn(line + 2, " ");
        fprintf(out, "<span%s>%.2s<span>%.*s</span>",
                *line == '+'   ? " class=added"
                : *line == '-' ? " class=removed"
                               : "",
                line, (int)lead - 2, line + 2);
        qplot_html_text(out, line + lead);
        fputs("</span>", out);
    }
    fputs("</pre>\n", out);
    free(change);
}

static void write_step(FILE *out, const struct qplot_lesson *lesson, const struct pictures *pictures,
                       int version)
{
    qplot_html_element(out, "h2", titles[version]);
    write_change(out, version);
    fputs("<div class=card>\n", out);
    qplot_html_lines(out, "p", qplot_lesson_result(lesson, version));
    fputs("</div>\n<ul>\n", out);
    qplot_html_lines(out, "li", qplot_lesson_reasons(lesson, version));
    fputs("</ul>\n", out);
    write_picture(out, pictures->version[version]);
    fputs("<details><summary>The path so far, one level at a time</summary>\n", out);
    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        write_picture(out, pictures->version_at[version][level]);
    fputs("</details>\n", out);
}

static int write_page(const struct qplot_gallery *gallery, const struct qplot_lesson *lesson,
                      const struct pictures *pictures, struct qprof_error *error)
{
    struct qplot_page page;

    qplot_page_begin(&page, "A stencil on the roofline, from ver0 to ver4");
    qplot_html_lines(page.out, "p", qplot_lesson_opening(lesson));
    qplot_html_lines(page.out, "p class=note", caveats(lesson));
    for (int version = 0; version < QPLOT_VERSIONS; version++)
        write_step(page.out, lesson, pictures, version);
    qplot_html_element(page.out, "h2", "All five versions");
    print_summary(page.out, lesson, true);
    write_picture(page.out, pictures->path);
    write_picture(page.out, pictures->recorded_path);
    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        write_picture(page.out, pictures->level[level]);
    qplot_html_element(page.out, "p class=dim",
                       "The lesson follows Samuel Williams's roofline hands-on (LBNL).");
    return qplot_page_end(&page, gallery, error);
}

/* For the student to change, so a copy that is there already is left as it is. */
static void leave_source(const char *directory)
{
    const char *text = qprof_embedded_text(qplot_lesson_files, "stencil.c");
    char *path = qplot_format("%s/stencil.c", directory);

    if (access(path, F_OK) != 0)
        qprof_replace_file(path, text, strlen(text));
    free(path);
}

static void say_where(const struct qplot_gallery *gallery, const struct qplot_drawing *path)
{
    char *folder = qplot_printable(gallery->directory, 0);

    printf("The lesson as a page: %s/" QPLOT_PAGE_NAME "\n", folder);
    if (path)
        printf("The whole path: %s/%s.%s, with the other rooflines and stencil.c beside it\n", folder,
               path->name, path->svg ? qplot_picture_name(gallery->format) : "gp");
    free(folder);
}

static int draw_in_terminal(const struct qplot_lesson *lesson, const struct qplot_lesson_options *options,
                            struct qprof_error *error)
{
    char *folder = qplot_format("%s/terminal", options->directory);
    struct qplot_gallery *gallery = qplot_gallery_new(folder, QPLOT_PICTURE_TERMINAL);

    draw_path(&(struct canvas){gallery, NULL, lesson});
    int status =
        qplot_gallery_render(gallery, options->format == QPLOT_FORMAT_TABLE ? stdout : stderr, error);
    qplot_gallery_free(gallery);
    free(folder);
    return status;
}

int qplot_lesson_show(const struct qplot_lesson *lesson, const struct qplot_lesson_options *options,
                      struct qprof_error *error)
{
    bool in_terminal = options->picture == QPLOT_PICTURE_TERMINAL;
    struct qplot_gallery *gallery =
        qplot_gallery_new(options->directory, in_terminal ? QPLOT_PICTURE_SVG : options->picture);
    struct qplot_selection selection = {&lesson->own.analysis, lesson->report_path,
                                        (const struct qplot_codelet **)lesson->own.version, QPLOT_VERSIONS};
    struct pictures pictures = {0};
    char *narrow_folder = qplot_format("%s/narrow", options->directory);
    struct canvas canvas = {gallery, qplot_gallery_new(narrow_folder, QPLOT_PICTURE_SVG), lesson};

    if (options->format == QPLOT_FORMAT_TABLE) {
        print_lesson(lesson);
    } else {
        qplot_print_lines(stderr, "qplot: ", qplot_lesson_opening(lesson));
        qplot_print_lines(stderr, "qplot: ", caveats(lesson));
        qplot_print_for_programs(stdout, &selection, 1, options->format);
    }
    fflush(stdout);
    leave_source(options->directory);
    draw_all(&canvas, &pictures);
    int status = qplot_gallery_render(gallery, NULL, error);
    if (!status && pictures.path.wide && pictures.path.wide->svg)
        status = qplot_gallery_render(canvas.narrow, NULL, error);
    if (!status && in_terminal)
        status = draw_in_terminal(lesson, options, error);
    status = status ? status : write_page(gallery, lesson, &pictures, error);
    if (!status && options->format == QPLOT_FORMAT_TABLE)
        say_where(gallery, pictures.path.wide);
    qplot_gallery_free(canvas.narrow);
    qplot_gallery_free(gallery);
    free(narrow_folder);
    return status;
}
