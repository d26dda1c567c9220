#include "qplot/seal/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <resolv.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "qplot/support/memory.h"

struct qplot_address qplot_address_of_ipv4(uint32_t host, in_port_t port)
{
    struct qplot_address address = {.room = "", .size = sizeof address.v6};

    address.v6.sin6_family = AF_INET6;
    address.v6.sin6_port = port;
    address.v6.sin6_addr.s6_addr16[5] = UINT16_MAX;
    address.v6.sin6_addr.s6_addr32[3] = htonl(host);
    return address;
}

bool qplot_address_is_ipv4(const struct qplot_address *address)
{
    return address->any.sa_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr);
}

struct qplot_address qplot_address_as(const struct qplot_address *address, int family)
{
    struct qplot_address v4 = {.room = "", .size = sizeof v4.v4};

    if (address->any.sa_family == AF_INET && family == AF_INET6)
        return qplot_address_of_ipv4(ntohl(address->v4.sin_addr.s_addr), address->v4.sin_port);
    if (address->any.sa_family != AF_INET6 || family != AF_INET)
        return *address;
    v4.v4.sin_family = AF_INET;
    v4.v4.sin_port = address->v6.sin6_port;
    v4.v4.sin_addr.s_addr =
        qplot_address_is_ipv4(address) ? address->v6.sin6_addr.s6_addr32[3] : htonl(INADDR_LOOPBACK);
    return v4;
}

bool qplot_address_is_wildcard(const struct qplot_address *address)
{
    if (qplot_address_is_ipv4(address))
        return address->v6.sin6_addr.s6_addr32[3] == INADDR_ANY;
    return address->any.sa_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
}

static bool is_same_host(const struct qplot_address *one, const struct qplot_address *other)
{
    return IN6_ARE_ADDR_EQUAL(&one->v6.sin6_addr, &other->v6.sin6_addr);
}

bool qplot_address_equals(const struct qplot_address *one, const struct qplot_address *other)
{
    if (one->any.sa_family == AF_INET6 && other->any.sa_family == AF_INET6)
        return one->v6.sin6_port == other->v6.sin6_port && is_same_host(one, other);
    return one->size == other->size && memcmp(one->room, other->room, one->size) == 0;
}

bool qplot_address_covers(const struct qplot_address *bound, const struct qplot_address *target)
{
    if (!qplot_address_is_wildcard(bound))
        return qplot_address_equals(bound, target);
    return bound->v6.sin6_port == target->v6.sin6_port &&
           (qplot_address_is_ipv4(target) || !qplot_address_is_ipv4(bound));
}

struct qplot_address qplot_address_of(const struct sockaddr *given)
{
    struct qplot_address address = {.room = ""};

    if (given && (given->sa_family == AF_INET || given->sa_family == AF_INET6)) {
        address.size = given->sa_family == AF_INET ? sizeof address.v4 : sizeof address.v6;
        memcpy(address.room, given, address.size);
    }
    return qplot_address_as(&address, AF_INET6);
}

bool qplot_address_is_local(const struct qplot_address *address)
{
    struct ifaddrs *interfaces;
    bool found = address->any.sa_family == AF_UNIX || qplot_address_is_wildcard(address) ||
                 (qplot_address_is_ipv4(address) && address->v6.sin6_addr.s6_addr[12] == IN_LOOPBACKNET);

    if (found || getifaddrs(&interfaces) != 0)
        return found;
    for (const struct ifaddrs *entry = interfaces; entry && !found; entry = entry->ifa_next) {
        struct qplot_address own = qplot_address_of(entry->ifa_addr);
        found = own.size && is_same_host(&own, address);
    }
    freeifaddrs(interfaces);
    return found;
}

/* The resolver keeps its IPv6 servers in a list of their own. */
bool qplot_address_is_name_server(const struct qplot_address *address)
{
    struct __res_state resolver = {0};
    bool found = false;

    if (address->any.sa_family != AF_INET6 || address->v6.sin6_port != htons(NAMESERVER_PORT) ||
        res_ninit(&resolver) != 0)
        return false;
    for (int i = 0; i < resolver.nscount && !found; i++) {
        struct qplot_address server = qplot_address_of(resolver.nsaddr_list[i].sin_family
                                                           ? (struct sockaddr *)&resolver.nsaddr_list[i]
                                                           : (struct sockaddr *)resolver._u._ext.nsaddrs[i]);
        found = qplot_address_equals(&server, address);
    }
    res_nclose(&resolver);
    return found;
}

static struct qplot_address in_plain_form(const struct qplot_address *address)
{
    return qplot_address_as(address, qplot_address_is_ipv4(address) ? AF_INET : AF_INET6);
}

int qplot_address_source(const struct qplot_address *target, struct qplot_address *source)
{
    struct qplot_address plain = in_plain_form(target);
    int probe = socket(plain.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (probe < 0)
        return -errno;
    setsockopt(probe, SOL_SOCKET, SO_BROADCAST, &(int){1}, sizeof(int));
    bool found =
        connect(probe, &plain.any, plain.size) == 0 && getsockname(probe, &plain.any, &plain.size) == 0;
    int code = found ? 0 : -errno;
    close(probe);
    *source = qplot_address_as(&plain, AF_INET6);
    source->v6.sin6_port = 0;
    return code;
}

char *qplot_address_describe(const struct qplot_address *address)
{
    struct qplot_address plain = in_plain_form(address);
    const char *path = address->local.sun_path;
    char host[NI_MAXHOST] = "?";

    if (address->any.sa_family == AF_UNIX)
        return *path ? qplot_format("%s", path) : qplot_format("@%s", path + 1);
    getnameinfo(&plain.any, plain.size, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    return qplot_format("%s port %d", host, ntohs(address->v6.sin6_port));
}
