#include "qplot/seal/nodes.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "qplot/support/memory.h"
#include "report/paths.h"

static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+,@";

bool qplot_nodes_have(const char *folder, const char *prefix)
{
    DIR *listing = opendir(folder);
    bool found = false;

    for (const struct dirent *entry; listing && !found && (entry = readdir(listing));)
        found = strncmp(entry->d_name, prefix, strlen(prefix)) == 0;
    if (listing)
        closedir(listing);
    return found;
}

void qplot_nodes_report(const char *folder, const char *name, const struct qplot_seal_verdict *verdict)
{
    char path[PATH_MAX];

    if (qprof_format_path(path, "%s/%s", folder, name) == 0 && access(path, F_OK) != 0)
        qprof_replace_file(path, verdict, sizeof *verdict);
}

bool qplot_nodes_read(const char *folder, const char *name, struct qplot_seal_verdict *verdict)
{
    char path[PATH_MAX];

    return qplot_nodes_have(folder, name) && qprof_format_path(path, "%s/%s", folder, name) == 0 &&
           qprof_read_start(path, verdict, sizeof *verdict) == sizeof *verdict;
}

bool qplot_nodes_is_plain(const char *path)
{
    return path[strspn(path, plain)] == '\0';
}

char *qplot_nodes_encode(const char *path)
{
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);

    for (; *path; path++)
        fprintf(out, strchr(plain, *path) ? "%c" : "%%%02x", (unsigned char)*path);
    return qplot_string_end(&text);
}

char *qplot_nodes_decode(const char *word)
{
    char *path = qplot_allocate(strlen(word) + 1, 1);

    for (char *end = path; *word; word++) {
        bool is_code = word[0] == '%' && word[1] && word[2];
        *end++ = (char)(is_code ? strtol((char[]){word[1], word[2], '\0'}, NULL, 16) : *word);
        word += is_code ? 2 : 0;
    }
    return path;
}

/* Each is a symbolic link to a number, which even NFS makes in one step. */
static char *port_entry(const char *folder, const char *host, unsigned named)
{
    return host ? qplot_format("%s/ports/%s-%u", folder, host, named)
                : qplot_format("%s/ports/%" PRIx64 "-%u", folder, qprof_node_identity(), named);
}

unsigned qplot_nodes_find_port(const char *folder, const char *host, unsigned named)
{
    char *entry = port_entry(folder, host, named), number[8] = "";

    (void)!readlink(entry, number, sizeof number - 1);
    free(entry);
    return (unsigned)strtoul(number, NULL, 10);
}

unsigned qplot_nodes_list_port(const char *folder, const char *host, unsigned named, unsigned real)
{
    char *entry = port_entry(folder, host, named), *number = qplot_format("%u", real);
    bool is_first = symlink(number, entry) == 0;

    free(number);
    free(entry);
    return is_first ? real : qplot_nodes_find_port(folder, host, named);
}
