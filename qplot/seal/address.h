/* Socket addresses, and what this host knows of them. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

enum qplot_protocol {
    QPLOT_PROTOCOL_OTHER,
    QPLOT_PROTOCOL_TCP,
    QPLOT_PROTOCOL_UDP,
    QPLOT_PROTOCOL_UNIX,
    QPLOT_PROTOCOL_NETLINK,
};

/* Unused bytes are zero. The functions below take IPv4 addresses in IPv6 form. */
struct qplot_address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
        char room[sizeof(struct sockaddr_un) + 1]; /* so that a path always ends */
    };
    socklen_t size; /* 0 for no address */
};

/* `host` is in host order, and `port` in network order. */
struct qplot_address qplot_address_of_ipv4(uint32_t host, in_port_t port);

/* An interface's or a resolver's address, which may be NULL; of size 0 unless it is an IP address. */
struct qplot_address qplot_address_of(const struct sockaddr *given);

/* An IP address in the form of AF_INET or AF_INET6. Any other address is returned as it is. */
struct qplot_address qplot_address_as(const struct qplot_address *address, int family);

bool qplot_address_is_ipv4(const struct qplot_address *address);
bool qplot_address_is_wildcard(const struct qplot_address *address);
bool qplot_address_equals(const struct qplot_address *one, const struct qplot_address *other);

/* Whether a socket that is bound to `bound` gets what is sent to `target`, an address of this host. */
bool qplot_address_covers(const struct qplot_address *bound, const struct qplot_address *target);

/* Whether it is one of this host's. */
bool qplot_address_is_local(const struct qplot_address *address);

bool qplot_address_is_name_server(const struct qplot_address *address);

/* The address that this host would send from, with port 0. Sends nothing. Returns 0 or a negative errno. */
int qplot_address_source(const struct qplot_address *target, struct qplot_address *source);

/* "127.0.0.1 port 80", a path or "@name". Free it. */
char *qplot_address_describe(const struct qplot_address *address);
