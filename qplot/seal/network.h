/* The network as a guarded command sees it. Each address that it binds stands for a private one, which nobody
 * else knows or wants: a spare port on a loopback address of this guard's, or an abstract name. So the
 * command reaches its own servers, while its ports and names stay free for other passes and closed to
 * clients. */
#pragma once

#include <uthash.h>

#include "qplot/seal/address.h"

struct qplot_supervisor;

/* Starts zeroed. */
struct qplot_network {
    struct qplot_socket *sockets;
    struct qplot_endpoint *endpoints;
    size_t endpoint_count;
    bool has_other_sources; /* some caller would not have called from 127.0.0.1, as all really do */
    /* A datagram socket may be connected just to learn a route. If that is to the outside, it is connected to
     * this decoy instead, which shows whether it then sends. */
    int decoy;
    struct qplot_address decoy_address, decoyed;
};

/* One of the command's sockets. */
struct qplot_socket {
    ino_t inode;
    enum qplot_protocol protocol;
    bool ipv6_only;                  /* as the command believes; private addresses are IPv4 */
    struct qplot_address name, peer; /* what it is told, if it is not the kernel's answer */
    UT_hash_handle hh;
};

struct qplot_socket *qplot_network_adopt(struct qplot_network *network, ino_t inode);

/* Each of these turns the command's address into the one for the kernel, or stops the command. They return 0,
 * or the negative errno with which the call fails. */
int qplot_network_bind(struct qplot_supervisor *supervisor, pid_t thread, struct qplot_socket *socket,
                       struct qplot_address *address);
int qplot_network_connect(struct qplot_supervisor *supervisor, pid_t thread, struct qplot_socket *socket,
                          struct qplot_address *address);
int qplot_network_send(struct qplot_supervisor *supervisor, pid_t thread, struct qplot_socket *socket,
                       struct qplot_address *address);

/* The same for TCP on several nodes. The second returns false, and leaves the address alone, unless it is one
 * of the pass's own servers. */
void qplot_ports_bind(struct qplot_supervisor *supervisor, struct qplot_socket *socket,
                      struct qplot_address *address);
bool qplot_ports_route(const struct qplot_supervisor *supervisor, struct qplot_address *address);

/* What the command is to be told for an address that the kernel gave. */
struct qplot_address qplot_network_show(struct qplot_network *network, enum qplot_protocol protocol,
                                        const struct qplot_address *real);

/* Stop the command if it has sent to the decoy. */
void qplot_network_check(struct qplot_supervisor *supervisor);

/* A socket of this host, as /proc/net lists it. */
struct qplot_bound_socket {
    ino_t inode;
    struct qplot_address address;
};

/* The sockets at the port or the abstract name of `address`. Of those for TCP it gives the listeners, and
 * the `connected` ones if asked. Free the list. */
struct qplot_bound_socket *qplot_sockets_at(enum qplot_protocol protocol, const struct qplot_address *address,
                                            bool connected, size_t *count);
