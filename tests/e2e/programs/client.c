/* client FAMILY TYPE WAY ADDRESS [PORT]: send "job" by write, sendto or sendmsg, or twice by sendmmsg.
 * An abstract Unix address starts with @. */
#include <arpa/inet.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

static union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
} address;

/* Returns its size. */
static socklen_t set_address(int family, const char *name, const char *port)
{
    address.any.sa_family = family;
    if (family == AF_UNIX) {
        strncpy(address.local.sun_path, name, sizeof address.local.sun_path - 1);
        if (*name == '@')
            *address.local.sun_path = '\0';
        return offsetof(struct sockaddr_un, sun_path) + strlen(name);
    }
    address.v4.sin_port = htons(atoi(port)); /* IPv6 has it in the same place */
    if (inet_pton(family, name, family == AF_INET ? (void *)&address.v4.sin_addr : &address.v6.sin6_addr) !=
        1)
        abort();
    return family == AF_INET ? sizeof address.v4 : sizeof address.v6;
}

int main(int argc, char **argv)
{
    if (argc < 5)
        return 2;
    int family = atoi(argv[1]), sock = socket(family, atoi(argv[2]), 0);
    socklen_t size = set_address(family, argv[4], argv[5]);
    struct msghdr header = {
        .msg_name = &address, .msg_namelen = size, .msg_iov = &(struct iovec){"job", 3}, .msg_iovlen = 1};
    struct mmsghdr headers[] = {{.msg_hdr = header}, {.msg_hdr = header}};

    if (strcmp(argv[3], "write") == 0)
        return connect(sock, &address.any, size) != 0 || write(sock, "job", 3) != 3;
    if (strcmp(argv[3], "sendto") == 0)
        return sendto(sock, "job", 3, 0, &address.any, size) != 3;
    if (strcmp(argv[3], "sendmsg") == 0)
        return sendmsg(sock, &header, 0) != 3;
    return sendmmsg(sock, headers, 2, 0) != 2;
}
