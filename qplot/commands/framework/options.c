/* Commands' descriptions as argp's, which parses the options and lays out their help. */
#include <argp.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "qplot/commands/framework/framework.h"
#include "qplot/support/memory.h"

enum {
    KEY_USAGE = 256, /* keys above any letter have no short form */
    KEY_VERSION,
    KEY_FIRST_OPTION,
};

static struct {
    const char *machine, *output;
    int format, picture;
} given;

/* In the order of the QPLOT_TAKES bits. */
static const struct qplot_option common_options[] = {
    {"machine", 'm', "MACHINE",
     "use the caches and roofs of a preset such as skylake or a100, or of an hwloc XML or machine file",
     .text = &given.machine,
     .choices = (const char *const[]){"haswell", "skylake", "knl", "v100", "a100", "a100-80gb", "h100",
                                      "mi250x", "mi300a", NULL},
     .completion = QPLOT_COMPLETE_FILE},
    {"output", 'o', "DIR", "put the files that are written in DIR", .text = &given.output,
     .completion = QPLOT_COMPLETE_DIRECTORY},
    {"format", 'f', "FORMAT", "the form of standard output (default: table)", .choice = &given.format,
     .choices = (const char *const[]){"table", "csv", "json", NULL}},
    {"picture", 0, "KIND", "the kind of picture (default: svg)", .choice = &given.picture,
     .choices = (const char *const[]){"svg", "png", "pdf", "terminal", NULL}},
};

struct qplot_option *qplot_options_of(const struct qplot_command *command)
{
    size_t count = 0;
    while (command->options && command->options[count].name)
        count++;
    struct qplot_option *options =
        qplot_allocate(count + QPROF_COUNT_OF(common_options) + 1, sizeof *options);
    for (size_t i = 0; i < count; i++)
        options[i] = command->options[i];
    for (size_t i = 0; i < QPROF_COUNT_OF(common_options); i++)
        if (command->common & 1u << i)
            options[count++] = common_options[i];
    return options;
}

/* "a, b or c" */
static char *list_choices(const char *const *choices)
{
    char *text = qplot_format("%s", choices[0]);
    for (size_t i = 1; choices[i]; i++) {
        char *longer = qplot_format("%s%s%s", text, choices[i + 1] ? ", " : " or ", choices[i]);
        free(text);
        text = longer;
    }
    return text;
}

char *qplot_option_help(const struct qplot_option *option)
{
    if (!option->choice)
        return qplot_format("%s", option->help);
    char *choices = list_choices(option->choices);
    char *help = qplot_format("%s; one of %s", option->help, choices);
    free(choices);
    return help;
}

static int store_choice(const struct qplot_option *option, const char *word)
{
    for (int i = 0; option->choices[i]; i++) {
        if (strcasecmp(option->choices[i], word) == 0) {
            *option->choice = i;
            return QPLOT_SUCCESS;
        }
    }
    char *choices = list_choices(option->choices);
    int status = qplot_usage_error("--%s takes %s, not '%s'", option->name, choices, word);
    free(choices);
    return status;
}

static int store_number(const struct qplot_option *option, const char *word)
{
    const char *kind = option->integer ? "whole number" : "number";
    char *end;
    errno = 0;
    long integer = strtol(word, &end, 10);
    double number = option->integer ? (double)integer : (errno = 0, strtod(word, &end));
    bool has_digits = end != word;
    if (*end == '%' && strcmp(option->value, "PERCENT") == 0)
        end++;
    if (!has_digits || *end || errno || !isfinite(number))
        return qplot_usage_error("--%s takes a %s, not '%s'", option->name, kind, word);
    if (number < option->least)
        return qplot_usage_error("--%s must be at least %.10g, not %s", option->name, option->least, word);
    if (option->most != 0 && number > option->most)
        return qplot_usage_error("--%s must be at most %.10g, not %s", option->name, option->most, word);
    if (option->integer)
        *option->integer = integer;
    else
        *option->number = number;
    return QPLOT_SUCCESS;
}

static int store(const struct qplot_option *option, char *word)
{
    if (option->flag) {
        *option->flag = true;
        return QPLOT_SUCCESS;
    }
    if (!*word)
        return qplot_usage_error("--%s was given an empty %s", option->name, option->value);
    if (option->choice)
        return store_choice(option, word);
    if (option->text) {
        *option->text = word;
        return QPLOT_SUCCESS;
    }
    if (option->list) {
        struct qplot_words *list = option->list;
        list->words = qplot_checked(reallocarray(list->words, list->count + 2, sizeof *list->words));
        list->words[list->count++] = word;
        list->words[list->count] = NULL;
        return QPLOT_SUCCESS;
    }
    return store_number(option, word);
}

struct parser {
    const struct qplot_command *command;
    struct qplot_option *options;
    struct argp_option *argp_options;
    struct argp argp;
    char *name; /* "qplot run" */
};

static int key_of(const struct qplot_option *options, size_t index)
{
    return options[index].letter ? options[index].letter : KEY_FIRST_OPTION + (int)index;
}

static error_t on_key(int key, char *word, struct argp_state *state)
{
    const struct parser *parser = state->input;
    for (size_t i = 0; parser->options[i].name; i++) {
        if (key_of(parser->options, i) != key)
            continue;
        if (store(&parser->options[i], word) != QPLOT_SUCCESS)
            exit(QPLOT_USAGE);
        return 0;
    }
    if (key == 'h' || key == KEY_USAGE)
        qplot_print_help(parser->command);
    else if (key == KEY_VERSION)
        qplot_print_version();
    else
        return ARGP_ERR_UNKNOWN; /* for an operand, this makes argp stop and say where */
    exit(QPLOT_SUCCESS);
}

static void parser_open(struct parser *parser, const struct qplot_command *command)
{
    static const struct argp_option standard[] = {
        {.name = "help", .key = 'h', .doc = "show this help", .group = -1},
        {.name = "usage", .key = KEY_USAGE, .flags = OPTION_HIDDEN},
        {.name = "version", .key = KEY_VERSION, .flags = OPTION_HIDDEN},
        {0},
    };
    struct qplot_option *options = qplot_options_of(command);
    size_t count = 0;
    while (options[count].name)
        count++;
    struct argp_option *list = qplot_allocate(count + QPROF_COUNT_OF(standard), sizeof *list);
    for (size_t i = 0; i < count; i++) /* argp sorts within a group, so each has its own */
        list[i] = (struct argp_option){.name = options[i].name,
                                       .key = key_of(options, i),
                                       .arg = options[i].flag ? NULL : options[i].value,
                                       .doc = qplot_option_help(&options[i]),
                                       .group = (int)i + 1};
    memcpy(list + count, standard, sizeof standard);
    *parser = (struct parser){
        .command = command,
        .options = options,
        .argp_options = list,
        .argp = {.options = list,
                 .parser = on_key,
                 .args_doc = command->operands,
                 .doc = command->description},
        .name = qplot_format(command->is_default ? "qplot" : "qplot %s", command->name),
    };
}

static void parser_close(struct parser *parser)
{
    for (size_t i = 0; parser->options[i].name; i++)
        free((char *)parser->argp_options[i].doc);
    free(parser->argp_options);
    free(parser->options);
    free(parser->name);
}

static int check_operands(const struct qplot_command *command, struct qplot_words operands)
{
    size_t most = command->operands ? command->most_operands : 0;
    if (operands.count < command->least_operands)
        return qplot_usage_error("too few arguments; the form is: qplot %s [OPTION...] %s", command->name,
                                 command->operands);
    if ((most || !command->operands) && operands.count > most)
        return qplot_usage_error("unexpected argument '%s'", operands.words[most]);
    return QPLOT_SUCCESS;
}

struct qplot_arguments qplot_parse(const struct qplot_command *command, int argc, char **argv)
{
    struct parser parser;
    parser_open(&parser, command);
    unsigned flags = ARGP_NO_HELP | (command->completion == QPLOT_COMPLETE_PROGRAM ? ARGP_IN_ORDER : 0);
    char *first_word = argv[0];
    int first_operand = argc;

    argv[0] = parser.name; /* which getopt's messages start with */
    argp_err_exit_status = QPLOT_USAGE;
    argp_parse(&parser.argp, argc, argv, flags, &first_operand, &parser);
    argv[0] = first_word;
    parser_close(&parser);

    struct qplot_words operands = {argv + first_operand, (size_t)(argc - first_operand)};
    if (check_operands(command, operands) != QPLOT_SUCCESS)
        exit(QPLOT_USAGE);
    return (struct qplot_arguments){given.machine, given.output, given.format, given.picture, operands};
}

void qplot_print_help(const struct qplot_command *command)
{
    struct parser parser;
    parser_open(&parser, command);
    argp_help(&parser.argp, stdout, ARGP_HELP_SHORT_USAGE | ARGP_HELP_PRE_DOC | ARGP_HELP_LONG, parser.name);
    parser_close(&parser);
    if (command->examples)
        puts("\nExamples:");
    for (const struct qplot_example *example = command->examples; example && example->command; example++)
        printf("  %s\n      %s\n", example->command, example->purpose);
}
