"""The examples that outlive a member, and what the library shows of itself."""

import contextlib
import http.client
import json
import os
import re
import socket
import subprocess
import time
import unittest
from collections.abc import Iterator
from pathlib import Path

PREFIX = Path(os.environ["TEST_PREFIX"])
PATIENCE = 120


@contextlib.contextmanager
def members(
    example: str, transport: str, arguments: list[list[str]]
) -> Iterator[list["subprocess.Popen[str]"]]:
    """Starts a member for each list of arguments, as a service manager would."""
    with contextlib.ExitStack() as stack:
        reserved = stack.enter_context(socket.socket())
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        started = []
        for rank, own in enumerate(arguments):
            variables = {
                "MASTER_ADDR": "127.0.0.1",
                "MASTER_PORT": str(reserved.getsockname()[1]),
                "RANK": str(rank),
                "WORLD_SIZE": str(len(arguments)),
                "MINIMPI_TRANSPORT": transport,
            }
            process = subprocess.Popen(
                [PREFIX / "examples" / example, *own],
                env=os.environ | variables,
                stdout=subprocess.PIPE,
                text=True,
            )
            started.append(stack.enter_context(process))
            stack.callback(process.kill)
        yield started


def port_of(replica: "subprocess.Popen[str]") -> int:
    assert replica.stdout is not None
    return int(replica.stdout.readline().split(":")[-1].strip("/\n"))


def get(port: int, path: str) -> str:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, PATIENCE)) as connection:
        connection.request("GET", path)
        return connection.getresponse().read().decode()


class Examples(unittest.TestCase):
    def await_statistics(self, port: int, expected: dict[str, int]) -> None:
        deadline = time.monotonic() + PATIENCE
        while json.loads(get(port, "/stats")) != expected and time.monotonic() < deadline:
            time.sleep(0.02)
        self.assertEqual(json.loads(get(port, "/stats")), expected)

    def test_replicas_ride_out_the_loss_of_rank_0(self) -> None:
        for transport in ("shm", "tcp"):
            with self.subTest(transport), members("replicas", transport, [[]] * 3) as replicas:
                ports = [port_of(replica) for replica in replicas]
                for port, hits in zip(ports, (1, 2, 4), strict=True):
                    for _ in range(hits):
                        get(port, "/")
                for port in ports:
                    self.await_statistics(port, {"replicas": 3, "hits": 7})
                replicas[0].kill()
                get(ports[1], "/")
                for port in ports[1:]:
                    self.await_statistics(port, {"replicas": 2, "hits": 7})

    def test_training_shrinks_twice_and_converges(self) -> None:
        crashes: list[list[str]] = [["50"], [], ["120"], []]
        for transport in ("shm", "tcp"):
            with self.subTest(transport), members("training", transport, crashes) as workers:
                output = workers[1].communicate(timeout=PATIENCE)[0]
                self.assertIn("rank 0 died", output)
                self.assertIn("2 workers learnt y = 2.000 x0 - 3.000 x1 + 0.500", output)
                self.assertEqual([worker.wait(PATIENCE) for worker in workers], [-9, 0, -9, 0])


class Boundary(unittest.TestCase):
    def test_the_library_exports_only_its_own_names(self) -> None:
        names = subprocess.check_output(
            ["nm", "-DC", "--defined-only", "-j", PREFIX / "lib/libminimpi.so"], text=True
        ).splitlines()
        self.assertIn("minimpi::Group::revoke()", names)
        own = re.compile(r"((typeinfo|typeinfo name|vtable) for )?minimpi::")
        foreign = re.compile(r"\b(asio|fmt|spdlog|nlohmann|hwy)::")
        self.assertEqual(
            [name for name in names if not own.match(name) or foreign.search(name)], []
        )

    def test_the_headers_need_only_each_other_and_the_standard_library(self) -> None:
        included = {
            (header.name, name)
            for header in (PREFIX / "include/minimpi").rglob("*.hpp")
            for name in re.findall(r'#include [<"](.*\..*)[>"]', header.read_text())
            if not name.startswith(("minimpi/", "sanitizer/"))
        }
        self.assertIn(("asio.hpp", "asio/post.hpp"), included)
        self.assertEqual([pair for pair in included if pair[0] != "asio.hpp"], [])


if __name__ == "__main__":
    unittest.main()
