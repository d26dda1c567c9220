#include "qplot/seal/network.h"

#include <netinet/tcp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "qplot/support/memory.h"

enum {
    LINE_SIZE = 512,
    WORD_DIGITS = 8,
    /* Numbers of columns. */
    IP_ADDRESS = 1,
    IP_STATE = 3,
    IP_INODE = 9,
    UNIX_INODE = 6,
    UNIX_NAME = 7,
};

static const struct {
    enum qplot_protocol protocol;
    const char *path;
} tables[] = {
    {QPLOT_PROTOCOL_TCP, "/proc/net/tcp"},   {QPLOT_PROTOCOL_TCP, "/proc/net/tcp6"},
    {QPLOT_PROTOCOL_UDP, "/proc/net/udp"},   {QPLOT_PROTOCOL_UDP, "/proc/net/udp6"},
    {QPLOT_PROTOCOL_UNIX, "/proc/net/unix"},
};

/* The line from a column on. */
static const char *column(const char *line, int number)
{
    for (line += strspn(line, " "); number > 0; number--) {
        line += strcspn(line, " ");
        line += strspn(line, " ");
    }
    return line;
}

/* An address is one word or four, each printed as the number that its bytes make on this machine. */
static bool parse_ip(const char *line, const struct qplot_address *wanted, struct qplot_bound_socket *socket)
{
    const char *text = column(line, IP_ADDRESS);
    size_t words = strcspn(text, ":") == WORD_DIGITS ? 1 : 4;

    if (strcspn(text, ":") != words * WORD_DIGITS)
        return false;
    socket->inode = strtoull(column(line, IP_INODE), NULL, 10);
    socket->address = qplot_address_of_ipv4(0, htons((uint16_t)strtoul(strchr(text, ':') + 1, NULL, 16)));
    for (size_t i = 4 - words; i < 4; i++, text += WORD_DIGITS) {
        char digits[WORD_DIGITS + 1] = "";
        memcpy(digits, text, WORD_DIGITS);
        socket->address.v6.sin6_addr.s6_addr32[i] = (uint32_t)strtoul(digits, NULL, 16);
    }
    return socket->address.v6.sin6_port == wanted->v6.sin6_port;
}

/* A name's zero bytes are printed as "@". */
static bool parse_unix(const char *line, const struct qplot_address *wanted,
                       struct qplot_bound_socket *socket)
{
    const char *name = column(line, UNIX_NAME), *path = wanted->local.sun_path;
    size_t length = wanted->size - offsetof(struct sockaddr_un, sun_path);

    for (size_t i = 0; i < length; i++)
        if (name[i] != (path[i] ? path[i] : '@'))
            return false;
    *socket = (struct qplot_bound_socket){strtoull(column(line, UNIX_INODE), NULL, 10), *wanted};
    return name[length] == '\n';
}

struct qplot_bound_socket *qplot_sockets_at(enum qplot_protocol protocol, const struct qplot_address *address,
                                            bool connected, size_t *count)
{
    struct qplot_bound_socket *list = NULL, socket;
    char line[LINE_SIZE];

    *count = 0;
    for (size_t i = 0; i < QPROF_COUNT_OF(tables); i++) {
        FILE *table = tables[i].protocol == protocol ? fopen(tables[i].path, "re") : NULL;
        if (!table)
            continue;
        for (bool is_heading = true; fgets(line, sizeof line, table); is_heading = false) {
            bool listens = strtol(column(line, IP_STATE), NULL, 16) == TCP_LISTEN;
            /* Listeners come first, and the rest may be many. */
            if (!is_heading && protocol == QPLOT_PROTOCOL_TCP && !listens && !connected)
                break;
            if (!(protocol == QPLOT_PROTOCOL_UNIX ? parse_unix : parse_ip)(line, address, &socket))
                continue;
            list = qplot_grow(list, *count, sizeof *list);
            list[(*count)++] = socket;
        }
        fclose(table);
    }
    return list;
}
