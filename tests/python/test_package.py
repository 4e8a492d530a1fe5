"""The Python package. Members are threads, which works only if calls let go of the interpreter."""

import array
import asyncio
import os
import signal
import socket
import subprocess
import sys
import unittest
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import FrameType

try:
    import cffi  # noqa: F401
    import numpy as np
except ImportError as missing:
    print(f"skipped: {missing}; set MINIMPI_TEST_PYTHON to a Python with cffi and NumPy")
    sys.exit(77)

import minimpi
from minimpi import Fault

EXAMPLE = Path(__file__).parents[2] / "examples/embedding/elastic_training.py"
PATIENCE = 120


class Tensor:
    """What the package uses of a PyTorch tensor, which has no buffer protocol."""

    is_cpu = True
    dtype = "torch.bfloat16"

    def __init__(self, values: list[float]) -> None:
        self.bits = (np.array(values, np.float32).view(np.uint32) >> 16).astype(np.uint16)
        self.data_ptr = lambda: self.bits.ctypes.data
        self.numel = lambda: len(values)
        self.element_size = lambda: 2
        self.is_contiguous = lambda: True
        self.is_conj = self.is_neg = lambda: False


class Package(unittest.TestCase):
    def address(self) -> str:
        reserved = socket.socket()
        self.addCleanup(reserved.close)
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{reserved.getsockname()[1]}"

    def on_members(self, size: int, body: Callable[[minimpi.Group], None]) -> None:
        address = self.address()

        def member(rank: int) -> None:
            options = {"rendezvous": address, "rank": rank, "size": size, "name": f"w{rank}"}
            with minimpi.join(**options, timeout=PATIENCE) as group:
                body(group)

        with ThreadPoolExecutor(size) as threads:
            list(threads.map(member, range(size)))

    def start(self, *arguments: object) -> "subprocess.Popen[str]":
        command = [sys.executable, "-B", *map(str, arguments)]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def test_every_type_is_reduced_in_its_own_memory(self) -> None:
        def body(group: minimpi.Group) -> None:
            for code in "bBhHiIlLqQefdFD":
                values = np.full((2, 3), group.rank + 1, code)
                group.allreduce(values)
                self.assertEqual(values.tolist(), [[6] * 3] * 2, code)
            flags = np.array([group.rank == 1, False])
            group.allreduce(flags, "logical_or")
            self.assertEqual(flags.tolist(), [True, False])
            signed = array.array("h", [group.rank - 1])
            group.allreduce(signed, "min")
            self.assertEqual(signed[0], -1)
            large = np.array([60000], np.float16)
            group.allreduce(large, "average")
            self.assertAlmostEqual(float(large[0]), 60000, delta=100)
            tensor = Tensor([group.rank, 0.5])
            group.allreduce(tensor)
            self.assertEqual(tensor.bits.tolist(), Tensor([3, 1.5]).bits.tolist())

        self.on_members(3, body)

    def test_collectives_and_messages(self) -> None:
        def body(group: minimpi.Group) -> None:
            rank, own, both = group.rank, np.array([group.rank + 1]), np.zeros(2, int)
            group.allgather(own, both)
            self.assertEqual(both.tolist(), [1, 2])
            group.ialltoall(both * (rank + 1), both).wait()
            self.assertEqual(both.tolist(), [rank + 1, 2 * rank + 2])
            group.reduce_scatter(both, own)
            self.assertEqual(own[0], 3 * rank + 3)
            group.scan(own)
            group.gather(own, both if rank == 1 else None, 1)
            group.scatter(both[::-1].copy() if rank == 1 else None, own, 1)
            self.assertEqual(own[0], [9, 3][rank])
            group.reduce(own, "product", 1)
            self.assertEqual(own[0], [9, 27][rank])
            records = np.full(2, rank, [("Odd", "i1"), ("x", "f8")])
            group.broadcast(records, 1)
            self.assertEqual(records.tolist(), [(1, 1.0)] * 2)

            greeting = bytearray(2) if rank == 0 else b"hi"
            group.broadcast(greeting, 1)
            self.assertEqual(greeting, b"hi")

            text = bytearray(10)
            self.assertIsNone(group.probe(tag=4))
            group.send(b"hello", 1 - rank, 3)
            self.assertEqual(group.recv(text, minimpi.ANY_SOURCE, 3), (1 - rank, 3, 5))
            self.assertEqual(text[:5], b"hello")
            self.assertEqual(group.counters()["bytes_sent"], 5)
            self.assertEqual(group.split(key=-rank).names, ("w1", "w0"))

        self.on_members(2, body)

    def test_bad_arguments_are_named(self) -> None:
        numbers = np.zeros(4)
        for kind, words, call in [
            (ValueError, "contiguous", lambda group: group.allreduce(numbers[::2])),
            (ValueError, "read-only", lambda group: group.recv(b"x", 0)),
            (ValueError, "no operation 'mean'", lambda group: group.allreduce(numbers, "mean")),
            (TypeError, "byte order", lambda group: group.allreduce(numbers.astype(">f8"))),
            (TypeError, "is None", lambda group: group.allreduce(None)),
            (TypeError, "objects", lambda group: group.send(np.array([None]), 0)),
            (TypeError, "differ", lambda group: group.allgather(numbers, numbers.astype(int))),
            (minimpi.Error, "should have", lambda group: group.allgather(numbers, np.zeros(3))),
            (minimpi.Error, "no rank 5", lambda group: group.isend(numbers, 5)),
            (minimpi.Error, "transprt", lambda _: minimpi.join(settings={"transprt": "tcp"})),
            (ValueError, "closed", lambda group: (group.close(), group.barrier())),
        ]:
            with self.subTest(words), minimpi.join() as group, self.assertRaisesRegex(kind, words):
                call(group)

    def test_an_exception_names_the_member_that_died(self) -> None:
        with minimpi.join(listen="127.0.0.1:0") as alone:
            program = "import minimpi, sys, time\ng = minimpi.join(contacts=sys.argv[1], name='x')"
            other = self.start(
                "-c", program + "\ng.send(g.state, 0)\ntime.sleep(600)", alone.address
            )
            group = alone
            while group.size == 1:
                group = group.regroup(b"state")
        echo = bytearray(5)
        group.recv(echo, 1)
        self.assertEqual(echo, b"state")
        other.kill()
        with self.assertRaisesRegex(minimpi.MemberError, r"rank 1 died.*\(member 'x'\)") as caught:
            group.barrier()
        self.assertEqual((caught.exception.fault, caught.exception.member), (Fault.PEER_DIED, "x"))
        self.assertEqual(group.dead(), [1])
        self.assertEqual(group.regroup().size, 1)

    def test_one_event_loop_runs_several_members(self) -> None:
        address = self.address()

        async def member(rank: int) -> float:
            group = await minimpi.ijoin(rendezvous=address, rank=rank, size=2)
            values = np.ones(1 << 20)
            await group.iallreduce(values)
            request = group.irecv(bytearray(1), 1 - rank)
            with self.assertRaises(asyncio.TimeoutError):
                await asyncio.wait_for(request, 0.01)
            with self.assertRaises(minimpi.Error) as caught:
                await request
            self.assertEqual(caught.exception.fault, Fault.CANCELLED)
            group = await group.iregroup()
            self.assertEqual(await group.iagree(2 + rank), 2)
            return float(values.mean())

        async def both() -> list[float]:
            return await asyncio.gather(member(0), member(1))

        self.assertEqual(asyncio.run(both()), [2, 2])

    def test_a_request_keeps_its_buffer_and_is_cancelled_with_its_group(self) -> None:
        with minimpi.join() as group:
            buffer = bytearray(1)
            request = group.irecv(buffer, 0)
            self.assertRaises(BufferError, buffer.clear)
            self.assertFalse(request.test())
        self.assertRaisesRegex(minimpi.Error, "cancelled", request.wait)

    def test_a_kept_exception_or_request_does_not_keep_a_member_from_leaving(self) -> None:
        kept: list[object] = []

        def body(group: minimpi.Group) -> None:
            if group.rank == 1:
                with self.assertRaises(minimpi.MemberError) as caught:
                    group.recv(bytearray(1), 0)
                self.assertEqual(caught.exception.fault, Fault.PEER_LEFT)
                return
            waited = group.isend(b"x", 1, 5)
            waited.wait()
            kept.extend([waited, group.isend(b"x", 1, 5), group.irecv(bytearray(1), 1)])
            try:
                group.recv(bytearray(1), 1, timeout=0)
            except minimpi.MemberError as error:
                kept.append(error)

        self.on_members(2, body)
        self.assertEqual(len(kept), 4)

    def alarm(self, handler: Callable[..., object]) -> None:
        self.addCleanup(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, handler))
        signal.setitimer(signal.ITIMER_REAL, 0.05)

    def interrupt(self, call: Callable[[], object]) -> None:
        """Raises KeyboardInterrupt within the library's wait, however late that begins."""

        def handler(_: int, frame: FrameType) -> None:
            if frame.f_code.co_name == "_run_handlers":
                raise KeyboardInterrupt
            signal.setitimer(signal.ITIMER_REAL, 0.05)

        self.alarm(handler)
        self.assertRaises(KeyboardInterrupt, call)

    def pair(self) -> list[minimpi.Group]:
        address = self.address()
        joins = [minimpi.ijoin(rendezvous=address, rank=rank, size=2) for rank in range(2)]
        groups = [each.wait() for each in joins]
        for group in groups:
            self.addCleanup(group.close)
        return groups

    def test_a_signal_ends_a_join(self) -> None:
        with self.assertRaises(KeyboardInterrupt):
            self.alarm(signal.default_int_handler)
            minimpi.join(contacts=[self.address()], join_timeout=10 * PATIENCE)
        self.interrupt(minimpi.ijoin(contacts=[self.address()]).wait)

    def test_a_signal_ends_a_receive_and_frees_its_buffer(self) -> None:
        own, other = self.pair()
        given_up, later = bytearray(1), bytearray(1)
        self.interrupt(lambda: own.recv(given_up, 1))
        request = own.irecv(given_up, 1)
        self.interrupt(request.wait)
        self.assertRaisesRegex(minimpi.Error, "cancelled", request.wait)
        other.send(b"x", 0)
        own.recv(later, 1)
        self.assertEqual((given_up, later), (b"\0", b"x"))

    def test_a_signal_ends_a_collective_for_all(self) -> None:
        for name in ["barrier", "split"]:
            own, other = self.pair()
            self.interrupt(getattr(own, name))
            self.assertRaises(minimpi.MemberError, getattr(other, name))
        for name in ["regroup", "shrink"]:
            own, other = self.pair()
            self.interrupt(getattr(own, name))
            own.close()
            # The first may succeed on what was sent before the signal.
            self.assertEqual(other.regroup().regroup().size, 1)

    def test_a_handler_that_does_not_raise_lets_the_call_go_on(self) -> None:
        with minimpi.join() as group:
            self.alarm(lambda *_: group.send(b"x", 0))
            self.assertEqual(group.recv(bytearray(1), 0).bytes, 1)

    def test_a_timeout_of_the_wrong_type_revokes(self) -> None:
        for name in ["barrier", "ibarrier", "split"]:
            own, other = self.pair()
            self.assertRaises(TypeError, getattr(own, name), timeout="1")
            self.assertRaisesRegex(minimpi.MemberError, "revoked", other.barrier, timeout=PATIENCE)

    def test_under_minirun_and_leaving_at_exit(self) -> None:
        minirun = Path(os.environ["TEST_PREFIX"], "bin/minirun")
        program = "import minimpi\ng = minimpi.join()\ng.barrier()\nprint(g.size)"
        command = [minirun, "-np", "2", sys.executable, "-B", "-c", program]
        self.assertEqual(subprocess.check_output(command, timeout=PATIENCE), b"2\n2\n")

    def test_the_example_trains_through_a_replacement(self) -> None:
        addresses = [self.address() for _ in range(3)]

        def worker(number: int, steps: int) -> "subprocess.Popen[str]":
            options = ["--min-size=3", f"--steps={steps}"]
            return self.start(EXAMPLE, addresses[number], *addresses, *options)

        workers = [worker(0, 20), worker(1, 200), worker(2, 200)]
        self.assertEqual(workers[0].wait(PATIENCE), 0)
        workers[0] = worker(0, 200)
        self.assertEqual(workers[0].stdout.readline(), "step 20: 3 workers\n")
        for each in workers:
            self.assertIn("3 workers learnt 2.0 -3.0 0.5", each.stdout.read())


if __name__ == "__main__":
    unittest.main()
