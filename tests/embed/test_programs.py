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


def reserve_port(stack: contextlib.ExitStack) -> int:
    """One that nothing else will be given, and that a member can still listen on."""
    reserved = stack.enter_context(socket.socket())
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reserved.bind(("127.0.0.1", 0))
    return int(reserved.getsockname()[1])


@contextlib.contextmanager
def members(
    example: str, transport: str, arguments: list[list[str]]
) -> Iterator[list["subprocess.Popen[str]"]]:
    """Starts a member for each list of arguments, as a service manager would."""
    with contextlib.ExitStack() as stack:
        port = reserve_port(stack)
        started = []
        for rank, own in enumerate(arguments):
            variables = {
                "MASTER_ADDR": "127.0.0.1",
                "MASTER_PORT": str(port),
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
        while not (seen := json.loads(get(port, "/stats"))).items() >= expected.items():
            self.assertLess(time.monotonic(), deadline, f"{seen} is not {expected}")
            time.sleep(0.02)

    def test_replicas_are_replaced_one_by_one(self) -> None:
        with contextlib.ExitStack() as stack:
            addresses = [f"127.0.0.1:{reserve_port(stack)}" for _ in range(3)]

            def start(address: str) -> tuple["subprocess.Popen[str]", int]:
                command = [str(PREFIX / "examples/replicas"), "0", address, *addresses]
                replica = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
                stack.enter_context(replica)
                stack.callback(replica.kill)
                return replica, port_of(replica)

            replicas = [start(address) for address in addresses]
            for _, port in replicas:
                self.await_statistics(port, {"replicas": 3})
            since = json.loads(get(replicas[0][1], "/stats"))["since"]
            for address, (old, _) in zip(addresses, replicas, strict=True):
                old.kill()
                old.wait()
                self.await_statistics(start(address)[1], {"replicas": 3, "since": since})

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
        own = re.compile(r"((typeinfo|typeinfo name|vtable) for )?minimpi::|minimpi_[a-z_]+$")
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
