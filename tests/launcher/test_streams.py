"""Standard input, output and error, on this host and through an agent on another."""

import hashlib
import os
import pty
import random
import select
import shutil
import signal
import sys
import time
import unittest

from support import DEADLINE, MINIRUN, PRETEND_SSH, SCENARIO, Case, wait_until


class Streams(Case):
    def test_lines_stay_whole_and_in_order(self) -> None:
        # awk's buffer runs full in the middle of a line.
        program = (
            'BEGIN { for (i = 0; i < 10000; i++) printf "%s %197d\\n", ENVIRON["PMI_RANK"], i }'
        )
        lines = self.minirun("-np", 8, "awk", program).out.splitlines()
        self.assertEqual(len(lines), 80000)
        for rank in range(8):
            own = [line for line in lines if line.startswith(f"{rank} ")]
            self.assertTrue(own == [f"{rank} {i:197}" for i in range(10000)])

    def test_a_fragment_appears_while_its_rank_runs(self) -> None:
        job = self.start("-np", 1, "sh", "-c", r"printf '\r50%%'; read go; echo $go")
        self.assertTrue(select.select([job.stdout], [], [], DEADLINE)[0])
        self.assertEqual(job.stdout.read(4), b"\r50%")
        self.assert_prints(job.finish(b"done\n"), ["done"])

    def test_tags_and_the_two_streams(self) -> None:
        result = self.minirun("-np", 2, "--tag-output", "sh", "-c", "echo a; echo b >&2; printf c")
        self.assertEqual(result.lines, ["[0] a", "[0] c", "[1] a", "[1] c"])
        self.assertCountEqual(result.err.splitlines(), ["[0] b", "[1] b"])

    def test_input_goes_to_rank_zero_alone(self) -> None:
        for size in (0, 65537, 10 << 20):
            data = random.Random(size).randbytes(size)
            sums = [hashlib.md5(piece).hexdigest() for piece in (data, b"")]
            result = self.start("-np", 2, "-l", "md5sum").finish(data)
            self.assert_prints(result, [f"[{rank}] {sums[rank]}  -" for rank in range(2)])

    def test_binary_output_is_unchanged(self) -> None:
        data = random.Random(1).randbytes(1 << 20) + bytes(20 << 20)
        self.assertTrue(os.fsencode(self.start("-np", 1, "cat").finish(data).out) == data)

    def test_a_program_need_not_read_its_input(self) -> None:
        self.assert_prints(self.start("-np", 2, "true").finish(bytes(4 << 20)), [])

    def test_abort_loses_nothing_through_a_slow_reader(self) -> None:
        job = self.start("-np", 2, SCENARIO, "last-words")
        received = b""
        while piece := job.stdout.read(16384):
            received += piece
            time.sleep(0.002)
        self.assertTrue(received == b"".join(b"line %d\n" % i for i in range(100000)) + b"tail")
        self.assert_fails(job.finish(), 42, "rank 0")

    def test_a_reader_that_leaves_ends_the_job(self) -> None:
        job = self.start("-np", 2, "yes")
        self.assertEqual(job.stdout.readline(), b"y\n")
        job.stdout.close()
        self.assertEqual(job.process.wait(DEADLINE), 128 + signal.SIGPIPE)
        self.assertEqual(job.processes("yes"), [])

    def test_a_reader_that_stalls_does_not_keep_ranks_alive(self) -> None:
        job = self.start("-np", 2, "yes")
        wait_until(lambda: len(job.processes("yes")) == 2, "the ranks to start")
        job.process.terminate()
        wait_until(lambda: not job.processes("yes"), "the ranks to end")
        self.assert_fails(job.finish(), 128 + signal.SIGTERM, "SIGTERM")

    def test_a_timeout_ends_a_job_whose_reader_has_stalled(self) -> None:
        # The first job never ends. The second does, with more output than a pipe holds.
        programs = (["yes"], ["head", "-c", "200000", "/dev/zero"])
        for job in [self.start("-np", 1, "--timeout", 1, *program) for program in programs]:
            self.assertEqual(job.process.wait(DEADLINE), 124)
            self.assertRegex(job.finish().err, r"\Aminirun: timed out after 1 s")

    def test_a_crash_loses_no_finished_line(self) -> None:
        self.assertEqual(
            self.minirun("-np", 1, SCENARIO, "crash").out, "before MPI_Init\nafter MPI_Init\n"
        )
        python = (sys.executable, "-c", "import os; print('kept'); os.kill(os.getpid(), 9)")
        self.assertEqual(self.minirun("-np", 1, *python).out, "kept\n")

    def test_the_buffering_that_a_program_chooses_stands(self) -> None:
        self.assertEqual(
            self.minirun("-np", 2, "-x", "FULLY_BUFFERED=1", SCENARIO, "crash").out, ""
        )


class RemoteStreams(Streams):
    placement = (*PRETEND_SSH, "-H", "a,b")


class Inherited(Case):
    def test_unread_input_stays_unread(self) -> None:
        line = f"'{MINIRUN}' -np 2 true; cat"
        self.assert_prints(self.spawn("sh", "-c", line).finish(b"kept\n"), ["kept"])

    def test_a_full_disk_fails_the_job(self) -> None:
        result = self.spawn("sh", "-c", f"exec '{MINIRUN}' -np 2 echo lost >/dev/full").finish()
        self.assert_fails(result, 1, "cannot write the output: No space left")

    @unittest.skipIf(os.environ.get("TEST_SANITIZE"), "Python cannot load a sanitized library")
    def test_a_library_that_is_loaded_late_still_saves_finished_lines(self) -> None:
        program = (
            "import ctypes, os; c = ctypes.CDLL(None); c.puts(b'before'); c.fflush(None);"
            "ctypes.CDLL('libmpi_abi.so.1'); c.puts(b'after'); os.kill(os.getpid(), 9)"
        )
        # With -E, Python leaves C's buffering alone.
        result = self.minirun("-np", 1, sys.executable, "-E", "-c", program)
        self.assertEqual(result.out, "before\nafter\n")

    def test_closed_streams_are_harmless(self) -> None:
        line = f"exec '{MINIRUN}' -np 2 sh -c 'cat; echo a; echo b >&2' <&- >&-"
        self.assertEqual(self.spawn("sh", "-c", line).finish().err, "b\nb\n")


class Terminal(Case):
    def converse(self, words: list[str], *dialogue: tuple[bytes, bytes]) -> int:
        """Awaits each prompt on a terminal and types its answer. Returns the exit code."""
        ours, theirs = pty.openpty()
        with os.fdopen(ours, "r+b", 0) as terminal:
            own_terminal = f"exec '{MINIRUN}' \"$@\" <>{os.ttyname(theirs)} >&0 2>&0"
            job = self.spawn("sh", "-c", own_terminal, "sh", *words)
            for prompt, answer in dialogue:
                seen = b""
                while prompt not in seen:
                    self.assertTrue(select.select([terminal], [], [], DEADLINE)[0], seen)
                    seen += terminal.read(1)
                terminal.write(answer)
            code = job.finish().code
        os.close(theirs)
        return code

    def test_rank_zero_reads_the_terminal(self) -> None:
        words = ["-np", "1", "sh", "-c", "printf 'name? '; read n; test -t 1 && echo got $n"]
        self.assertEqual(self.converse(words, (b"name? ", b"Ada\n"), (b"got Ada", b"")), 0)

    def test_control_c_ends_the_job(self) -> None:
        words = ["-np", "2", "sh", "-c", "echo up; exec sleep 600"]
        dialogue = ((b"up", b""), (b"up", b"\x03"), (b"minirun: ended by SIGINT", b""))
        self.assertEqual(self.converse(words, *dialogue), 128 + signal.SIGINT)

    @unittest.skipUnless(shutil.which("gdb"), "needs gdb")
    def test_a_rank_runs_in_gdb(self) -> None:
        # The leak checker of a sanitizer build cannot run under a debugger.
        gdb = ["env", "ASAN_OPTIONS=detect_leaks=0", "gdb", "-q", "-nx", "--args"]
        words = ["-n", "1", *gdb, SCENARIO, "hello", ":", "-n", "1", SCENARIO, "hello"]
        dialogue = ((b"(gdb) ", b"run\n"), (b"rank 0 of 2", b""), (b"(gdb) ", b"quit\n"))
        self.assertEqual(self.converse(words, *dialogue), 0)


if __name__ == "__main__":
    unittest.main()
