#include "base/sheet.h"

#include <csv.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"

/* The header is looked for in this much of the file. */
enum {
    HEADER_SEARCH_BYTES = 1 << 20,
    MOST_COLUMNS_OF_A_TOOL = 16384,
    MOST_COLUMNS_FILLED_UP = 64,
};

struct reader {
    struct qprof_sheet *sheet;
    struct qprof_error *error;
    const struct qprof_sheet_form *form;
    bool header_in_comment; /* is allowed */
    bool past_fence;        /* of the Markdown block that holds the table */
    int status;
    size_t text_size, cell_count;
    size_t row_text, row_cell, row_line; /* where the current row starts */
    size_t line;
    bool after_return;
};

static int append(uint32_t **array, size_t count, size_t value)
{
    if (!QPROF_MAKE_ROOM(*array, count))
        return -ENOMEM;
    (*array)[count] = (uint32_t)value;
    return 0;
}

static void store_cell(struct reader *reader, const char *cell, size_t size)
{
    char *text = reader->sheet->text + reader->text_size;

    reader->status = append(&reader->sheet->cells, reader->cell_count, reader->text_size);
    reader->cell_count += reader->status == 0;
    for (size_t i = 0; i < size; i++) {
        text[i] = cell[i];
        reader->line += cell[i] == '\n';
    }
    text[size] = '\0';
    reader->text_size += size + 1;
}

static void take_cell(void *cell, size_t size, void *data)
{
    struct reader *reader = data;
    const char *text = cell;

    /* Markdown's bold type and code. */
    for (; reader->sheet->separator == '|' && size > 2 && strchr("*`", *text) && text[size - 1] == *text;
         size -= 2)
        text++;
    reader->after_return = false;
    if (reader->status == 0)
        store_cell(reader, text, size);
}

static const char *current_cell(const struct reader *reader, size_t column)
{
    return reader->sheet->text + reader->sheet->cells[reader->row_cell + column];
}

static bool is_header(const struct reader *reader, size_t filled)
{
    unsigned keys = 0;
    size_t numbers = 0;

    /* Understanding a heading is slow, so rows of figures are passed over first. */
    for (size_t column = 0; column < filled; column++)
        numbers += *current_cell(reader, column) >= '0' && *current_cell(reader, column) <= '9';
    if (filled < 2 || 2 * numbers > filled ||
        (strncmp(current_cell(reader, 0), "# ", 2) == 0 && !reader->header_in_comment))
        return false;
    for (size_t column = 0; column < filled; column++)
        if (reader->form->is_key(current_cell(reader, column)) && ++keys >= reader->form->least_keys)
            return true;
    return false;
}

/* As where two files were put one after the other. */
static bool repeats_header(const struct reader *reader, size_t filled)
{
    if (filled != reader->sheet->column_count)
        return false;
    for (size_t column = 0; column < filled; column++)
        if (strcmp(current_cell(reader, column), qprof_sheet_cell(reader->sheet, 0, column)) != 0)
            return false;
    return true;
}

/* An empty row, or a rule such as that under the header of a Markdown table. */
static bool is_blank(const struct reader *reader, size_t filled)
{
    for (size_t column = 0; column < filled; column++)
        if (current_cell(reader, column)[strspn(current_cell(reader, column), "-:+=")] != '\0')
            return false;
    return true;
}

static int keep_row(struct reader *reader, size_t count, size_t filled)
{
    struct qprof_sheet *sheet = reader->sheet;
    int most_columns = reader->form->least_cells ? MOST_COLUMNS_OF_A_TOOL : QPROF_SHEET_MAX_COLUMNS;

    if (sheet->column_count > (size_t)most_columns)
        return qprof_fail(reader->error, -EFBIG, "%s: line %zu has over %d columns; remove those not needed",
                          sheet->name, reader->row_line, most_columns);
    if (filled > sheet->column_count)
        return qprof_fail(reader->error, -EINVAL,
                          "%s: line %zu, column %zu: the header has only %zu columns; put a cell that holds "
                          "'%c' in double quotes",
                          sheet->name, reader->row_line, filled, sheet->column_count, sheet->separator);
    /* The last cell's NUL serves as an empty one. */
    for (; reader->form->least_cells && count < sheet->column_count &&
           sheet->column_count <= MOST_COLUMNS_FILLED_UP;
         count++)
        if (append(&sheet->cells, reader->cell_count++, reader->text_size - 1) < 0)
            return -ENOMEM;
    if (count < sheet->column_count)
        return qprof_fail(
            reader->error, -EINVAL,
            "%s: line %zu, column %zu (%.60s): the row ends early; give each of the %zu columns a "
            "cell, empty if unknown",
            sheet->name, reader->row_line, count + 1, qprof_sheet_cell(sheet, 0, count), sheet->column_count);
    if (append(&sheet->lines, sheet->row_count, reader->row_line) < 0)
        return -ENOMEM;
    sheet->row_count++;
    reader->row_cell += sheet->column_count;
    reader->row_text = reader->text_size;
    return 0;
}

/* Markdown around a table: a fence, what lies beyond it, and lines with no bar. */
static bool is_prose(struct reader *reader, size_t count)
{
    const char *first = current_cell(reader, 0);

    if (strncmp(first, "```", 3) == 0 || strncmp(first, "~~~", 3) == 0) {
        reader->past_fence = !reader->past_fence;
        return true;
    }
    bool prose = reader->past_fence || (reader->sheet->separator == '|' && count == 1);
    if (prose && !reader->sheet->skipped_line)
        reader->sheet->skipped_line = reader->row_line;
    return prose;
}

static int finish_row(struct reader *reader)
{
    size_t count = reader->cell_count - reader->row_cell, filled = count;

    while (filled > 0 && *current_cell(reader, filled - 1) == '\0')
        filled--;
    if (reader->sheet->row_count == 0) {
        if (!is_header(reader, filled))
            return 0;
        reader->sheet->column_count = filled;
        return keep_row(reader, count, filled);
    }
    bool comment =
        filled > 0 && *current_cell(reader, 0) == '#' && (filled == 1 || count < reader->sheet->column_count);
    return is_blank(reader, filled) || comment || repeats_header(reader, filled) ||
                   count < reader->form->least_cells || is_prose(reader, count)
               ? 0
               : keep_row(reader, count, filled);
}

static void take_row_end(int terminator, void *data)
{
    struct reader *reader = data;

    if (reader->status == 0)
        reader->status = finish_row(reader);
    reader->cell_count = reader->row_cell;
    reader->text_size = reader->row_text;
    reader->line += !(terminator == '\n' && reader->after_return);
    reader->after_return = terminator == '\r';
    reader->row_line = reader->line;
}

/* libcsv grows its buffer by a fixed step, which would make one huge cell take quadratic time. */
static size_t buffer_step(size_t size)
{
    return size / 16 + 128;
}

/* Feeds libcsv a piece at a time, so as to stop at an error or when no header turns up. */
static void parse(struct reader *reader, const char *text, size_t size)
{
    struct qprof_sheet *sheet = reader->sheet;
    struct csv_parser parser;

    csv_init(&parser, CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)sheet->separator);
    csv_set_blk_size(&parser, buffer_step(size));
    for (size_t done = 0, piece; done < size && reader->status == 0; done += piece) {
        piece = size - done < 65536 ? size - done : 65536;
        if (csv_parse(&parser, text + done, piece, take_cell, take_row_end, reader) != piece)
            reader->status = -ENOMEM;
        else if (sheet->row_count == 0 && done > HEADER_SEARCH_BYTES)
            reader->status = -ENOMSG;
    }
    /* Stray quotes within a cell are let through, but one that is never closed has swallowed rows. */
    csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
    if (reader->status == 0 && csv_fini(&parser, take_cell, take_row_end, reader) != 0 &&
        sheet->row_count > 0)
        reader->status =
            qprof_fail(reader->error, -EINVAL,
                       "%s: line %zu, column %zu: a double quote is never closed; close or remove it",
                       sheet->name, reader->line, reader->cell_count - reader->row_cell + 1);
    csv_free(&parser);
    if (reader->status == 0 && sheet->row_count == 0)
        reader->status = -ENOMSG;
}

int qprof_sheet_parse(const char *text, const char *name, const struct qprof_sheet_form *form,
                      struct qprof_sheet *sheet, struct qprof_error *error)
{
    static const char separators[] = ",;\t|";
    const size_t kinds = strlen(separators), size = strlen(text);
    const size_t tries = memmem(text, MIN(size, HEADER_SEARCH_BYTES), "# ", 2) ? 2 * kinds : kinds;

    /* Each cell's NUL takes the place of the separator or line end after it. */
    *sheet = (struct qprof_sheet){.name = name, .text = malloc(size + 1)};
    int status = sheet->text ? -ENOMSG : -ENOMEM;
    for (size_t i = 0; i < tries && status == -ENOMSG; i++) {
        struct reader reader = {.sheet = sheet,
                                .error = error,
                                .form = form,
                                .header_in_comment = i >= kinds,
                                .line = 1,
                                .row_line = 1};
        sheet->separator = separators[i % kinds];
        parse(&reader, text, size);
        status = reader.status;
    }
    return status == -ENOMEM ? qprof_fail_no_memory(error, name) : status;
}

int qprof_sheet_read(const char *bytes, size_t size, const char *name, bool (*is_key)(const char *heading),
                     struct qprof_sheet *sheet, struct qprof_error *error)
{
    char *text;

    *sheet = (struct qprof_sheet){.name = name};
    if (size > QPROF_SHEET_MAX_BYTES)
        return qprof_fail(error, -EFBIG, "%s is larger than 1 GiB; split it", name);
    int status = qprof_decode_text(bytes, size, name, &text, error);
    if (status < 0)
        return status;
    status = qprof_sheet_parse(text, name, &(struct qprof_sheet_form){is_key, .least_keys = 1}, sheet, error);
    free(text);
    return status;
}

void qprof_sheet_remove_row(struct qprof_sheet *sheet, size_t row)
{
    size_t later = --sheet->row_count - row, width = sheet->column_count;

    memmove(&sheet->cells[row * width], &sheet->cells[(row + 1) * width],
            later * width * sizeof *sheet->cells);
    memmove(&sheet->lines[row], &sheet->lines[row + 1], later * sizeof *sheet->lines);
}

int qprof_sheet_column(const struct qprof_sheet *sheet, const char *name)
{
    for (size_t column = 0; column < sheet->column_count; column++)
        if (qprof_heading_is(qprof_sheet_cell(sheet, 0, column), name))
            return (int)column;
    return -1;
}

bool qprof_sheet_has_units_row(const struct qprof_sheet *sheet)
{
    bool any = false;

    for (size_t column = 0; sheet->row_count > 1 && column < sheet->column_count; column++) {
        const char *cell = qprof_sheet_cell(sheet, 1, column);
        if (*cell >= '0' && *cell <= '9')
            return false;
        any |= qprof_parse_heading(cell).only_unit;
    }
    return any;
}

void qprof_sheet_free(struct qprof_sheet *sheet)
{
    free(sheet->text);
    free(sheet->cells);
    free(sheet->lines);
    *sheet = (struct qprof_sheet){0};
}

/* Past blanks, no-break spaces, and the marks that may stand for a space. */
static const char *skip_gap(const char *text)
{
    for (;;) {
        text += strspn(text, " \t\r\n_-");
        if (strncmp(text, "\xc2\xa0", 2) != 0)
            return text;
        text += 2;
    }
}

bool qprof_heading_is(const char *heading, const char *name)
{
    for (;; heading++, name++) {
        heading = skip_gap(heading);
        name = skip_gap(name);
        int letter = *heading >= 'A' && *heading <= 'Z' ? *heading - 'A' + 'a' : *heading;
        if (letter != *name || letter == '\0')
            return letter == *name;
    }
}

/* The start of a cell, cut between characters and made safe for a terminal. */
static const char *excerpt(const char *cell, char text[64])
{
    size_t length = 0;

    for (; cell[length] && (length < 56 || (cell[length] & 0xc0) == 0x80); length++)
        text[length] = (unsigned char)cell[length] < ' ' ? '?' : cell[length];
    memcpy(text + length, cell[length] ? "..." : "\0\0\0", 4);
    return text;
}

int qprof_sheet_fail(const struct qprof_sheet *sheet, size_t row, size_t column, const char *problem,
                     struct qprof_error *error)
{
    char heading[64], cell[64];

    return qprof_fail(error, -EINVAL, "%s: line %u, column %zu (%s): \"%s\" %s", sheet->name,
                      sheet->lines[row], column + 1, excerpt(qprof_sheet_cell(sheet, 0, column), heading),
                      excerpt(qprof_sheet_cell(sheet, row, column), cell), problem);
}
