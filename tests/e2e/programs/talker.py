"""Commands that use sockets and queues. The first argument names a function, and the others are its own."""

import ctypes
import os
import select
import socket
import struct
import sys
import time
from ast import literal_eval
from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM, SOCK_STREAM

libc = ctypes.CDLL(None, use_errno=True)
CREATE, EXCLUSIVE = 0o1600, 0o2000


def send_many(sock, port):
    """Two datagrams to IPv4's loopback address in one sendmmsg(), which must leave its headers alone."""
    name = ctypes.create_string_buffer(struct.pack("=H", AF_INET) + struct.pack("!HL8x", port, 0x7f000001))
    data = ctypes.create_string_buffer(b"job")
    vector = (ctypes.c_size_t * 2)(ctypes.addressof(data), 3)
    headers = (ctypes.c_size_t * 16)(*[ctypes.addressof(name), 16, ctypes.addressof(vector), 1, 0, 0, 0, 0] * 2)
    assert libc.sendmmsg(sock.fileno(), headers, 2, 0) == 2
    assert headers[:2] == headers[8:10] == [ctypes.addressof(name), 16]


def inherited(descriptor):
    libc.send(descriptor, b"job", 3, 0)


def server(family, kind, address, timeout):
    sock = socket.socket(family, kind)
    sock.bind(address)
    sock.settimeout(timeout)
    if kind == SOCK_STREAM:
        sock.listen()
    try:
        request = (sock.accept()[0] if kind == SOCK_STREAM else sock).recv(9)
    except socket.timeout:
        return
    with open("served", "ab") as log:
        log.write(request)


def fails(error, call, *arguments):
    try:
        call(*arguments)
    except error:
        return True
    return False


def talk_to_self(family, kind, bound, called):
    listener, caller = socket.socket(family, kind), socket.socket(family, kind)
    if kind == SOCK_STREAM and (family == AF_UNIX or bound[1]):
        assert fails((ConnectionRefusedError, FileNotFoundError), socket.socket(family, kind).connect, called)
    listener.bind(bound)
    name = listener.getsockname()
    if family == AF_UNIX:
        assert os.fsencode(name) == os.fsencode(bound), name
    else:
        assert name[0] == bound[0] and bound[1] in (0, name[1]), name
        called = (called[0], name[1], *name[2:])
    assert fails(OSError, socket.socket(family, kind).bind, name)
    if kind == SOCK_STREAM:
        listener.listen()
        caller.connect(called)
        served, source = listener.accept()
        assert source == served.getpeername() == caller.getsockname()
        assert caller.getpeername() == served.getsockname() == (name if family == AF_UNIX else called)
        served.close()  # first, so that it is the server's port that lingers
        assert caller.recv(9) == b""
        return
    if family == AF_UNIX:
        caller.bind("")
    caller.sendmsg([b"job"], [], 0, called)
    listener.sendto(b"done", listener.recvmsg(9)[3])
    assert caller.recvfrom(9) == (b"done", name if family == AF_UNIX else called)
    if family != AF_UNIX:
        connected = socket.socket(family, kind)
        connected.connect(called)
        connected.send(b"job")
        assert listener.recvfrom(9)[1] == connected.getsockname()
        listener.sendto(b"done", connected.getsockname())
        assert connected.recv(9) == b"done"
    if family == AF_INET:
        send_many(caller, called[1])
        assert listener.recv(9) + listener.recv(9) == b"jobjob"


def own_sockets(cases):
    for case in cases:
        talk_to_self(*case)


def hold(addresses):
    listeners = [socket.create_server(address, family=family) for family, address in addresses]
    for family, address in addresses:
        socket.socket(family).connect(address)
    open("holding", "w").close()
    time.sleep(600)
    return listeners


def pools():
    import multiprocessing
    with multiprocessing.Manager() as manager, multiprocessing.get_context("forkserver").Pool(1) as pool:
        assert manager.list(pool.map(abs, [-1, -2]))[:] == [1, 2]


def look_ups(port):
    import pwd
    assert pwd.getpwuid(0).pw_name and socket.if_nameindex()
    assert socket.getaddrinfo("localhost", port, flags=socket.AI_ADDRCONFIG) and socket.getaddrinfo(None, port)
    route = socket.socket(AF_INET, SOCK_DGRAM)
    route.connect(("127.0.0.1", port))
    assert (route.getsockname()[0], route.getpeername()) == ("127.0.0.1", ("127.0.0.1", port))


def name_services():
    """Leave behind a name server for which every host is 10.1.2.3, and an nscd that hangs up. They end when the
    caller's parent does."""
    dns, nscd = socket.socket(AF_INET, SOCK_DGRAM), socket.create_server("/run/nscd/socket", family=AF_UNIX)
    dns.bind(("127.0.0.53", 53))
    parent = os.pidfd_open(os.getppid())
    if os.fork():
        return
    while parent not in (ready := select.select([dns, nscd, parent], [], [])[0]):
        if nscd in ready:
            nscd.accept()[0].close()
        else:
            query, caller = dns.recvfrom(512)
            answer = struct.pack("!HHHLH4B", 0xc00c, 1, 1, 60, 4, 10, 1, 2, 3)
            dns.sendto(query[:2] + struct.pack("!5H", 0x8180, 1, 1, 0, 0) + query[12:] + answer, caller)


def resolve():
    assert socket.gethostbyname("node.test") == "10.1.2.3"


def add_one(kind, handle):
    if kind == "msg":
        assert libc.msgsnd(handle, struct.pack("lb", 1, 1), 1, 0) == 0
    elif kind == "sem":
        assert libc.semop(handle, struct.pack("Hhh", 0, 1, 0), 1) == 0
    elif kind == "shm":
        libc.shmat.restype = ctypes.POINTER(ctypes.c_char)
        memory = libc.shmat(handle, None, 0)
        memory[0] = ord(memory[0]) + 1
    else:
        assert libc.mq_send(handle, b"1", 1, 0) == 0


def get(kind, key, flags=0):
    if kind == "mq":
        flags = os.O_RDWR | (os.O_CREAT if flags else 0) | (os.O_EXCL if flags & EXCLUSIVE else 0)
        return libc.mq_open(b"/qprof-test-%d" % key, flags, 0o600, None)
    return libc.msgget(key, flags) if kind == "msg" else getattr(libc, kind + "get")(key, 1, flags)


def count(kind, handle):
    if kind == "msg":
        return sum(libc.msgrcv(handle, ctypes.create_string_buffer(16), 8, 0, 0o4000) == 1 for _ in range(9))
    if kind == "sem":
        return libc.semctl(handle, 0, 12)
    if kind == "shm":
        libc.shmat.restype = ctypes.POINTER(ctypes.c_char)
        return ord(libc.shmat(handle, None, 0)[0])
    attributes = (ctypes.c_long * 8)()
    libc.mq_getattr(handle, attributes)
    return attributes[3]


def remove(kind, key):
    if kind == "mq":
        libc.mq_unlink(b"/qprof-test-%d" % key)
    else:
        getattr(libc, kind + "ctl")(get(kind, key), 0, 0, 0)


def by_key(kind, key):
    add_one(kind, get(kind, key, CREATE))


def own_objects(kinds, key):
    """They are left behind."""
    for kind in kinds:
        assert get(kind, key) < 0
        handle = get(kind, key, CREATE | EXCLUSIVE)
        assert handle >= 0 > get(kind, key, CREATE | EXCLUSIVE)
        add_one(kind, get(kind, key))
        assert count(kind, handle) == 1


def stuck(key, size):
    """Keep memory of that size until the traced pass is stopped."""
    if os.environ["QPROF_MODE"] == "trace":
        assert libc.shmget(key, size, CREATE) >= 0 and libc.shmget(0, size, CREATE) >= 0
        time.sleep(600)


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(literal_eval, sys.argv[2:]))
