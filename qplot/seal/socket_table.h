/* The sockets of this host, as /proc/net lists them. */
#ifndef QPLOT_SEAL_SOCKET_TABLE_H
#define QPLOT_SEAL_SOCKET_TABLE_H

#include "qplot/seal/address.h"

struct qplot_bound_socket {
    ino_t inode;
    struct qplot_address address;
};

/* The sockets at the port or the abstract name of `address`. Of those for TCP it gives the listeners, and
 * the `connected` ones if asked. Free the list. */
struct qplot_bound_socket *qplot_sockets_at(enum qplot_protocol protocol, const struct qplot_address *address,
                                            bool connected, size_t *count);

#endif
