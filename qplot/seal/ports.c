/* TCP in a pass on several nodes. A server keeps its host's address, so that other nodes reach it, but gets a
 * spare port in place of the one that it asked for. Only the guards know which. */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <unistd.h>

#include "qplot/seal/nodes.h"
#include "qplot/seal/supervisor.h"

static unsigned spare_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET};
    int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool found = probe >= 0 && bind(probe, (struct sockaddr *)&address, sizeof address) == 0 &&
                 getsockname(probe, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0;

    if (probe >= 0)
        close(probe);
    return found ? ntohs(address.sin_port) : 0;
}

static const char *host_text(const struct qplot_address *address, char text[INET6_ADDRSTRLEN])
{
    return inet_ntop(AF_INET6, &address->v6.sin6_addr, text, INET6_ADDRSTRLEN);
}

static void list_for_other_nodes(const char *folder, const struct qplot_address *named, unsigned real)
{
    struct ifaddrs *interfaces;
    char text[INET6_ADDRSTRLEN];

    if (getifaddrs(&interfaces) != 0)
        return;
    for (const struct ifaddrs *entry = interfaces; entry; entry = entry->ifa_next) {
        struct qplot_address own = qplot_address_of(entry->ifa_addr);
        own.v6.sin6_port = named->v6.sin6_port;
        if (own.size && !(entry->ifa_flags & IFF_LOOPBACK) && qplot_address_covers(named, &own))
            qplot_nodes_list_port(folder, host_text(&own, text), ntohs(named->v6.sin6_port), real);
    }
    freeifaddrs(interfaces);
}

void qplot_ports_bind(struct qplot_supervisor *supervisor, struct qplot_socket *socket,
                      struct qplot_address *address)
{
    const char *folder = supervisor->rules->nodes.folder;
    unsigned real = spare_port();

    if (address->v6.sin6_port == 0)
        address->v6.sin6_port = htons((uint16_t)real);
    /* The same port gets the same spare one, so that the kernel decides whether it is in use. */
    real = real ? qplot_nodes_list_port(folder, NULL, ntohs(address->v6.sin6_port), real) : 0;
    if (!real)
        qplot_supervisor_stop(supervisor, QPLOT_SEAL_EFFECT,
                              "uses a port, and no private one can be had (%m)");
    list_for_other_nodes(folder, address, real);
    socket->name = *address;
    address->v6.sin6_port = htons((uint16_t)real);
}

bool qplot_ports_route(const struct qplot_supervisor *supervisor, struct qplot_address *address)
{
    char text[INET6_ADDRSTRLEN];
    unsigned real = qplot_nodes_find_port(supervisor->rules->nodes.folder,
                                          qplot_address_is_local(address) ? NULL : host_text(address, text),
                                          ntohs(address->v6.sin6_port));

    if (real)
        address->v6.sin6_port = htons((uint16_t)real);
    return real != 0;
}
