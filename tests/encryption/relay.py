"""Two hosts made of namespaces, whose every TCP connection to each other passes through a relay.

It all lives in the sandbox of cluster.py, so nothing reaches a real network.
"""

import contextlib
import socket
import threading
from collections.abc import Callable

from cluster import configure_network, run

HOSTS = ("a", "b")
RENDEZVOUS_PORT = 7000
DATA_PORT = 7100
TLS_HEADER = 5

# Takes the number of a TLS record in one direction of a connection, and the record. Returns what to
# pass on in its place, or None to cut the connection.
Change = Callable[[int, bytes], bytes | None]


def address_of(host: str) -> str:
    return f"10.78.{HOSTS.index(host)}.2"


def start_hosts() -> None:
    """The sandbox is each host's router, and takes whatever they send as meant for itself."""
    for number, host in enumerate(HOSTS):
        run(f"ip netns add {host}")
        configure_network(
            "",
            f"link add to-{host} type veth peer name eth0 netns {host}\n"
            f"addr add 10.78.{number}.1/24 dev to-{host}\nlink set to-{host} up\n"
            f"rule add iif to-{host} lookup 100\n",
        )
        configure_network(
            host,
            f"link set lo up\naddr add {address_of(host)}/24 dev eth0\nlink set eth0 up\n"
            f"route add default via 10.78.{number}.1\n",
        )
    for host in HOSTS:
        run(f"ip route add local {address_of(host)} dev lo table 100")


class Relay:
    """Passes on the connections to one port, and keeps a capture of each direction."""

    def __init__(self, port: int, change: Change | None = None) -> None:
        self.change = change
        self.captures: list[bytearray] = []
        self.listener = socket.socket()
        self.listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.listener.setsockopt(socket.SOL_IP, socket.IP_TRANSPARENT, 1)
        self.listener.bind(("", port))
        self.listener.listen()
        self.thread = threading.Thread(target=self.accept)
        self.thread.start()

    def close(self) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.thread.join()
        self.listener.close()

    def accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                caller, _ = self.listener.accept()
                threading.Thread(target=self.connect, args=[caller], daemon=True).start()

    def connect(self, caller: socket.socket) -> None:
        with (
            contextlib.suppress(OSError),
            caller,
            socket.create_connection(caller.getsockname()) as callee,
        ):
            # In the clear come the challenge and the first verdict one way, and the response back.
            back = threading.Thread(target=self.carry, args=[callee, caller, (24, 36)], daemon=True)
            back.start()
            self.carry(caller, callee, (68,))
            back.join()

    def carry(self, source: socket.socket, sink: socket.socket, clear: tuple[int, ...]) -> None:
        capture = bytearray()
        self.captures.append(capture)

        def read(size: int, flags: int = socket.MSG_WAITALL) -> bytes:
            data = source.recv(size, flags)
            capture.extend(data)
            return data

        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for size in clear:
                sink.sendall(read(size))
            number = 0
            while self.change and (header := read(TLS_HEADER)):
                record = self.change(number, header + read(int.from_bytes(header[3:], "big")))
                if record is None:
                    source.shutdown(socket.SHUT_RDWR)
                    break
                sink.sendall(record)
                number += 1
            while not self.change and (data := read(1 << 16, 0)):
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)
