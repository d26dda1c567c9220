#include "qplot/seal/network.h"

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "qplot/seal/history.h"
#include "qplot/seal/supervisor.h"
#include "qplot/support/memory.h"

enum {
    /* 127.64.0.0/10 has an address for each process number. The supervisors share that of number 1. */
    PRIVATE_NET = 0x7f400000,
    PRIVATE_HOST_BITS = 22,
    SUPERVISORS_HOST = PRIVATE_NET + 1,
    PATH_OFFSET = offsetof(struct sockaddr_un, sun_path),
};

struct qplot_endpoint {
    enum qplot_protocol protocol;
    struct qplot_address named, real;
    struct qplot_address seen; /* by the other end, which never sees a wildcard */
    bool is_bound; /* otherwise it has only been asked for, and the kernel says that nobody is there */
    bool ipv6_only;
    ino_t file; /* for a path, the private file that stands there */
};

struct qplot_socket *qplot_network_adopt(struct qplot_network *network, ino_t inode)
{
    struct qplot_socket *socket;

    HASH_FIND(hh, network->sockets, &inode, sizeof inode, socket);
    if (!socket) {
        socket = qplot_allocate(1, sizeof *socket);
        socket->inode = inode;
        HASH_ADD(hh, network->sockets, inode, sizeof inode, socket);
        qplot_checked(socket->hh.tbl);
    }
    return socket;
}

static _Noreturn void stop_at_server(struct qplot_supervisor *supervisor, const struct qplot_address *address)
{
    qplot_supervisor_stop(supervisor, QPLOT_SEAL_EFFECT,
                          "contacts %s, a server that it did not start, which would get each request twice",
                          qplot_address_describe(address));
}

/* While the socket that this returns is open, nobody can listen at its port on all addresses, and no other
 * guard gets that port. */
static int reserve_port(struct qplot_supervisor *supervisor, enum qplot_protocol protocol, in_port_t *port)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(SUPERVISORS_HOST)}};
    int holder =
        socket(AF_INET, (protocol == QPLOT_PROTOCOL_TCP ? SOCK_STREAM : SOCK_DGRAM) | SOCK_CLOEXEC, 0);

    if (holder < 0 || bind(holder, (struct sockaddr *)&address, sizeof address) != 0 ||
        getsockname(holder, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0)
        qplot_supervisor_stop(supervisor, QPLOT_SEAL_EFFECT,
                              "uses a port, and no private one can be had (%m)");
    *port = address.sin_port;
    return holder;
}

static struct qplot_address new_private_address(struct qplot_supervisor *supervisor,
                                                enum qplot_protocol protocol)
{
    struct qplot_address address = qplot_address_of_ipv4(PRIVATE_NET + (uint32_t)getpid(), 0);

    if (protocol != QPLOT_PROTOCOL_UNIX) {
        reserve_port(supervisor, protocol, &address.v6.sin6_port);
        return address;
    }
    address = (struct qplot_address){.room = ""};
    address.local.sun_family = AF_UNIX;
    int length = snprintf(address.local.sun_path + 1, sizeof address.local.sun_path - 1, "%s-%d-%zu",
                          basename(supervisor->rules->copies), getpid(), supervisor->network.endpoint_count);
    address.size = PATH_OFFSET + 1 + (socklen_t)length;
    return address;
}

static bool is_private(const struct qplot_address *address)
{
    return qplot_address_is_ipv4(address) &&
           (ntohl(address->v6.sin6_addr.s6_addr32[3]) ^ PRIVATE_NET) >> PRIVATE_HOST_BITS == 0;
}

static bool is_loopback(const struct qplot_address *address)
{
    return qplot_address_is_ipv4(address) && address->v6.sin6_addr.s6_addr32[3] == htonl(INADDR_LOOPBACK);
}

/* A wildcard is called, and calls, as the loopback address. */
static struct qplot_address specific(const struct qplot_address *address)
{
    struct qplot_address result = *address;

    if (qplot_address_is_wildcard(address) && qplot_address_is_ipv4(address))
        result = qplot_address_of_ipv4(INADDR_LOOPBACK, address->v6.sin6_port);
    else if (qplot_address_is_wildcard(address))
        result.v6.sin6_addr = in6addr_loopback;
    return result;
}

static struct qplot_endpoint *add_endpoint(struct qplot_network *network, enum qplot_protocol protocol,
                                           const struct qplot_address *named, struct qplot_address real)
{
    network->endpoints = qplot_grow(network->endpoints, network->endpoint_count, sizeof *network->endpoints);
    network->endpoints[network->endpoint_count] =
        (struct qplot_endpoint){protocol, *named, real, .seen = specific(named)};
    return &network->endpoints[network->endpoint_count++];
}

static bool receives(const struct qplot_address *bound, bool ipv6_only, const struct qplot_address *target)
{
    return qplot_address_covers(bound, target) && !(ipv6_only && qplot_address_is_ipv4(target));
}

/* As in the kernel, an exact address comes before a wildcard. */
static struct qplot_endpoint *find_receiver(const struct qplot_network *network, enum qplot_protocol protocol,
                                            const struct qplot_address *target)
{
    struct qplot_endpoint *best = NULL;

    for (size_t i = 0; i < network->endpoint_count; i++) {
        struct qplot_endpoint *endpoint = &network->endpoints[i];
        if (endpoint->protocol == protocol && receives(&endpoint->named, endpoint->ipv6_only, target) &&
            (!best || !best->is_bound ||
             (endpoint->is_bound && !qplot_address_is_wildcard(&endpoint->named))))
            best = endpoint;
    }
    return best;
}

enum holder {
    NOBODY,
    COMMAND,
    OUTSIDER,
};

/* Who really has a socket that gets what is sent to `address`, or some of it if that is a wildcard. */
static enum holder find_holder(const struct qplot_network *network, const struct qplot_socket *socket,
                               const struct qplot_address *address, struct qplot_address *bound)
{
    size_t count;
    struct qplot_bound_socket *list = qplot_sockets_at(socket->protocol, address, false, &count);
    enum holder holder = NOBODY;

    for (size_t i = 0; i < count && holder != OUTSIDER; i++) {
        struct qplot_socket *own;
        if (!qplot_address_covers(&list[i].address, address) &&
            (is_private(&list[i].address) || !receives(address, socket->ipv6_only, &list[i].address)))
            continue;
        HASH_FIND(hh, network->sockets, &list[i].inode, sizeof list[i].inode, own);
        holder = own ? COMMAND : OUTSIDER;
        *bound = list[i].address;
    }
    free(list);
    return holder;
}

static bool is_path(const struct qplot_address *address)
{
    return address->any.sa_family == AF_UNIX && address->local.sun_path[0];
}

static void find_place(struct qplot_supervisor *supervisor, pid_t thread, const struct qplot_address *address,
                       bool follow, struct qplot_file_place *place)
{
    const char *path = address->local.sun_path;
    char *way = *path == '/' ? qplot_format("%s", path) : qplot_format("/proc/self/cwd/%s", path);

    qplot_view_find(&supervisor->view, thread, "/", way, follow, place);
    free(way);
}

/* The path of a copy is too long for a socket's address, so a file only stands in the socket's place. */
static int make_socket_file(struct qplot_supervisor *supervisor, pid_t thread,
                            const struct qplot_address *address, ino_t *file)
{
    struct qplot_file_place place;

    find_place(supervisor, thread, address, false, &place);
    if (place.error || place.layer != QPLOT_LAYER_ABSENT)
        return place.error ? place.error : -EADDRINUSE;

    char *copy = qplot_view_kernel_path(&supervisor->view, &place);
    int code = qplot_view_make_room(&supervisor->view, &place);
    code = code ? code : mknod(copy, S_IFSOCK | S_IRWXU, 0) == 0 ? 0 : -errno;
    code = code ? code : qplot_file_status(copy, &place.status);
    *file = place.status.stx_ino;
    free(copy);
    return code;
}

/* The same address gets the same private one, so that the kernel decides whether it is in use. */
static struct qplot_endpoint *find_earlier(const struct qplot_network *network,
                                           const struct qplot_socket *socket,
                                           const struct qplot_address *address)
{
    struct qplot_endpoint *asked_for = NULL;

    for (size_t i = 0; i < network->endpoint_count; i++) {
        struct qplot_endpoint *endpoint = &network->endpoints[i];
        if (endpoint->protocol != socket->protocol)
            continue;
        if (endpoint->is_bound && qplot_address_equals(address, &endpoint->named))
            return endpoint;
        if (!endpoint->is_bound && receives(address, socket->ipv6_only, &endpoint->named))
            asked_for = endpoint;
    }
    return asked_for;
}

int qplot_network_bind(struct qplot_supervisor *supervisor, pid_t thread, struct qplot_socket *socket,
                       struct qplot_address *address)
{
    struct qplot_network *network = &supervisor->network;
    struct qplot_endpoint *endpoint = NULL;
    struct qplot_address bound;
    bool is_unix = socket->protocol == QPLOT_PROTOCOL_UNIX;
    bool any_will_do = is_unix ? address->size <= PATH_OFFSET : address->v6.sin6_port == 0;
    ino_t file = 0;

    if (!qplot_address_is_local(address))
        qplot_supervisor_stop(supervisor, QPLOT_SEAL_EFFECT, "listens at %s, which is not this host's alone",
                              qplot_address_describe(address));
    /* The kernel does as much for any datagram socket that sends, and this one may be for a name server. */
    if (any_will_do &&
        (is_unix || (socket->protocol == QPLOT_PROTOCOL_UDP && qplot_address_is_wildcard(address))))
        return 0;
    if (is_path(address)) {
        int code = make_socket_file(supervisor, thread, address, &file);
        if (code < 0)
            return code;
    } else if (!any_will_do) {
        if (find_holder(network, socket, address, &bound) != NOBODY)
            return -EADDRINUSE;
        endpoint = find_earlier(network, socket, address);
    }
    if (socket->protocol == QPLOT_PROTOCOL_TCP && supervisor->rules->nodes.folder) {
        qplot_ports_bind(supervisor, socket, address);
        return 0;
    }

    struct qplot_address real = endpoint ? endpoint->real : new_private_address(supervisor, socket->protocol);
    if (any_will_do)
        address->v6.sin6_port = real.v6.sin6_port;
    endpoint = endpoint ? endpoint : add_endpoint(network, socket->protocol, address, real);
    endpoint->named = socket->name = *address;
    endpoint->is_bound = true;
    endpoint->ipv6_only = socket->ipv6_only;
    endpoint->file = file;
    *address = real;
    return 0;
}

static int send_to_path(struct qplot_supervisor *supervisor, pid_t thread, struct qplot_address *address)
{
    const struct qplot_network *network = &supervisor->network;
    struct qplot_file_place place;

    find_place(supervisor, thread, address, true, &place);
    if (place.error || place.layer == QPLOT_LAYER_ABSENT)
        return place.error ? place.error : -ENOENT;
    if (place.layer != QPLOT_LAYER_NAMELESS && !S_ISSOCK(place.status.stx_mode))
        return -ECONNREFUSED;
    if (place.layer == QPLOT_LAYER_REAL && qplot_serves_look_ups(place.path))
        return 0;
    if (place.layer != QPLOT_LAYER_PRIVATE)
        stop_at_server(supervisor, address);
    /* The latest comes first, as a removed file's number is used again. */
    for (size_t i = network->endpoint_count; i-- > 0;) {
        if (network->endpoints[i].file == place.status.stx_ino) {
            *address = network->endpoints[i].real;
            supervisor->idleness.has_had_client = true;
            return 0;
        }
    }
    return -ECONNREFUSED;
}

/* Returns false, and leaves the address alone, if it leads outside. */
static bool route(struct qplot_supervisor *supervisor, const struct qplot_socket *socket,
                  struct qplot_address *address)
{
    struct qplot_network *network = &supervisor->network;
    struct qplot_address target = specific(address), bound;

    if (!qplot_address_is_local(&target))
        return qplot_address_is_name_server(&target);

    struct qplot_endpoint *endpoint = find_receiver(network, socket->protocol, &target);
    enum holder holder =
        endpoint && endpoint->is_bound ? NOBODY : find_holder(network, socket, &target, &bound);
    if (holder == OUTSIDER)
        return qplot_address_is_name_server(&target);
    if (holder == COMMAND) { /* at an address that the kernel chose */
        if (qplot_address_is_wildcard(&bound))
            bound = qplot_address_of_ipv4(INADDR_LOOPBACK, bound.v6.sin6_port);
        endpoint = add_endpoint(network, socket->protocol, &target, bound);
        endpoint->is_bound = true;
    } else if (!endpoint) {
        endpoint = add_endpoint(network, socket->protocol, &target,
                                new_private_address(supervisor, socket->protocol));
    }
    supervisor->idleness.has_had_client |= endpoint->is_bound;
    endpoint->seen = target;
    *address = endpoint->real;
    return true;
}

int qplot_network_send(struct qplot_supervisor *supervisor, pid_t thread, struct qplot_socket *socket,
                       struct qplot_address *address)
{
    if (is_path(address))
        return send_to_path(supervisor, thread, address);
    if (socket->protocol == QPLOT_PROTOCOL_TCP && supervisor->rules->nodes.folder &&
        qplot_ports_route(supervisor, address))
        return 0;
    if (!route(supervisor, socket, address))
        stop_at_server(supervisor, address);
    return 0;
}

static void lead_to_decoy(struct qplot_supervisor *supervisor, struct qplot_address *address)
{
    struct qplot_network *network = &supervisor->network;

    qplot_network_check(supervisor);
    if (!network->decoy_address.size) {
        network->decoy_address = qplot_address_of_ipv4(SUPERVISORS_HOST, 0);
        network->decoy = reserve_port(supervisor, QPLOT_PROTOCOL_UDP, &network->decoy_address.v6.sin6_port);
    }
    network->decoyed = *address;
    *address = network->decoy_address;
}

int qplot_network_connect(struct qplot_supervisor *supervisor, pid_t thread, struct qplot_socket *socket,
                          struct qplot_address *address)
{
    struct qplot_address source;

    if (socket->protocol == QPLOT_PROTOCOL_UNIX)
        return qplot_network_send(supervisor, thread, socket, address);

    int code = qplot_address_source(address, &source);
    if (code < 0)
        return code;
    socket->peer = specific(address);
    if (!socket->name.size || socket->name.v6.sin6_port == 0 || qplot_address_is_wildcard(&socket->name)) {
        struct qplot_endpoint *own =
            socket->name.v6.sin6_port ? find_receiver(&supervisor->network, socket->protocol, &socket->name)
                                      : NULL;
        source.v6.sin6_port = socket->name.v6.sin6_port;
        if (own)
            own->seen = source;
        socket->name = source;
    }
    supervisor->network.has_other_sources |= !is_loopback(&source);
    if (socket->protocol == QPLOT_PROTOCOL_TCP)
        return qplot_network_send(supervisor, thread, socket, address);
    if (!route(supervisor, socket, address))
        lead_to_decoy(supervisor, address);
    return 0;
}

/* Open MPI, for one, checks where its callers are. */
static struct qplot_address find_caller(const struct qplot_network *network, enum qplot_protocol protocol,
                                        const struct qplot_address *real)
{
    size_t count;
    struct qplot_bound_socket *list = qplot_sockets_at(protocol, real, true, &count);
    struct qplot_address name = *real;

    for (size_t i = 0; i < count; i++) {
        struct qplot_socket *own;
        HASH_FIND(hh, network->sockets, &list[i].inode, sizeof list[i].inode, own);
        if (own && own->peer.size && qplot_address_equals(&list[i].address, real))
            name = own->name;
    }
    free(list);
    if (name.v6.sin6_port == 0)
        name.v6.sin6_port = real->v6.sin6_port;
    return name;
}

struct qplot_address qplot_network_show(struct qplot_network *network, enum qplot_protocol protocol,
                                        const struct qplot_address *real)
{
    for (size_t i = network->endpoint_count; i-- > 0;)
        if (network->endpoints[i].protocol == protocol &&
            qplot_address_equals(&network->endpoints[i].real, real))
            return network->endpoints[i].seen;
    if (!network->has_other_sources || !is_loopback(real))
        return *real;

    struct qplot_address caller = find_caller(network, protocol, real);
    if (protocol == QPLOT_PROTOCOL_UDP) /* a reply will be sent there */
        add_endpoint(network, protocol, &caller, *real)->is_bound = true;
    return caller;
}

void qplot_network_check(struct qplot_supervisor *supervisor)
{
    const struct qplot_network *network = &supervisor->network;

    if (network->decoy_address.size && recv(network->decoy, &(char){0}, 1, MSG_DONTWAIT) >= 0)
        stop_at_server(supervisor, &network->decoyed);
}
