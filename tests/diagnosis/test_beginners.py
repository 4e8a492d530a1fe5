"""Each of beginners' usual mistakes is named, with its source line."""

import ctypes
import os
import re
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from jobs import BEGINNERS, BUILD, Reports, minirun, run

LIBC = ctypes.CDLL(None)
SOURCE = Path(__file__).with_name("beginners.c")
LINES = {
    word: rf"beginners\.c:{number}\b"
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
    for word in re.findall(r"// \[(\w+)\]", line)
}
# A sanitizer handles crashes itself, and has its own allocator and stack frames.
unsanitized = unittest.skipIf(os.environ.get("TEST_SANITIZE"), "a sanitizer takes this over")


def with_lines(pattern):
    """Puts that line of beginners.c in place of each @word."""
    return re.sub(r"@(\w+)", lambda word: LINES[word[1]], pattern)


class Beginners(Reports):
    program = BEGINNERS

    def expect(self, code, cases):
        super().expect(code, [(*case[:2], *map(with_lines, case[2:])) for case in cases])

    def test_an_error_names_its_line(self):
        self.expect(
            None,
            [
                ("-np 3", name, rf"{words}.* at @{name}\n\Z")
                for name, words in (
                    ("no_such_rank", "rank 2: MPI_Send: there is no rank 3"),
                    ("message_too_long", "rank 1: MPI_Recv: .*MPI_ERR_TRUNCATE"),
                    ("uncommitted_type", "MPI_Bcast: .*commit"),
                    ("same_buffer_twice", "MPI_Allreduce: .*MPI_IN_PLACE"),
                    ("gives_up", "rank 1: MPI_Abort was called with code 3"),
                )
            ]
            + [("-np 1", "after_finalize", "after MPI_Finalize.* at @after_finalize")],
        )

    @unsanitized
    def test_a_crash_gives_the_stack_and_blames_nobody_else(self):
        stack = "  in fill at @fill\n  in null_pointer at @null_pointer\n  in main at @main\n"
        only_rank_0 = rf"\Aminirun: rank 0 was killed by SIGSEGV\n{stack}\Z"
        self.expect(
            None,
            [
                ("-np 4", "null_pointer", only_rank_0),
                ("-np 4 --transport tcp", "null_pointer", only_rank_0),
                ("-np 1 --set report.signals=false", "null_pointer", r"SIGSEGV\n\Z"),
                ("-np 2", "wild_buffer", "in MPI_Recv\n  in wild_buffer at @wild_buffer"),
                ("-np 2", "endless_recursion", r"in descend at @descend \(\d+ frames\)"),
                (
                    "-np 2",
                    "failed_assertion",
                    "SIGABRT",
                    "in failed_assertion at @failed_assertion",
                ),
            ],
        )

    def test_ranks_that_only_saw_a_failure_are_not_named(self):
        report = r"\Aminirun: rank 2 exited without calling MPI_Finalize\n\Z"
        self.expect(
            1, [(f"-np 5 --transport {way}", "leaves_early", report) for way in ("auto", "tcp")]
        )

    def test_a_deadlock_of_some_is_reported_while_others_run(self):
        pair = r"\Aminirun: deadlock: ranks 0-1 wait only for each other\n(  rank [01] .*\n)+\Z"
        self.expect(
            1,
            [
                ("-np 3", "pair_waits", pair, r"MPI_Recv\(source 1, tag 0\) at @pair_waits"),
                ("-np 3 --transport tcp", "pair_waits", pair),
                ("-np 4", "half_skips_barrier", pair, "MPI_Barrier at @half_skips_barrier"),
            ],
        )

    def interrupt(self, kill):
        words = [BUILD / "bin/minirun", "-np", "3", "--timeout", "100", BEGINNERS, "never_ends"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        # A test that runs in the background inherits a SIGINT that is ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with subprocess.Popen(words, text=True, start_new_session=True, **pipes) as job:
            rank_0 = Path("/proc", job.stdout.readline().split()[1])
            while job.poll() is None and ") S " not in (rank_0 / "stat").read_text():
                time.sleep(0.01)
            kill(job.pid, signal.SIGINT)
            report = job.stderr.read()
        self.assertEqual(job.returncode, 128 + signal.SIGINT, report)
        # On a busy machine the others may still be leaving the barrier.
        self.assertRegex(report, r"\Aminirun: ended by SIGINT\n(  rank \d (?!was).*\n){3,}\Z")
        return report

    def test_ctrl_c_says_what_each_rank_was_doing(self):
        # A terminal signals the whole group.
        for kill in (os.killpg, os.kill):
            waits = with_lines(r"rank 0 waits in MPI_Recv\(source 2, tag 4\) at @never_ends")
            self.assertRegex(self.interrupt(kill), waits)

    @unittest.skipUnless(hasattr(LIBC, "tgkill"), "needs glibc 2.30")
    def test_two_signals_at_once_are_one_ctrl_c(self):
        # `timeout` sends two. One for the process and one for its thread are never merged.
        def signal_twice(pid, number):
            os.kill(pid, signal.SIGSTOP)
            os.kill(pid, number)
            LIBC.tgkill(pid, pid, int(number))
            os.kill(pid, signal.SIGCONT)

        self.assertIn("rank 0 waits in MPI_Recv", self.interrupt(signal_twice))

    def test_check_finds_buffers_that_are_in_use(self):
        self.expect(
            None,
            [
                (
                    "-np 3 --check",
                    "one_buffer_for_two",
                    "the call at @first_of_two is still receiving into.* at @second_of_two",
                ),
                ("-np 2 --check", "sendrecv_in_place", "overlaps .* sending from.* at @in_place"),
                (
                    "-np 2 --check",
                    "reduces_too_soon",
                    "rank 1: .*at @broadcast is still receiving into.* at @reduces_too_soon",
                ),
                (
                    "-np 2 --check",
                    "clears_too_late",
                    r"\(begun at @receive_to_clear\) changed.* at @clears_too_late",
                ),
                ("-np 2 --check", "never_waits", "never completed .* begun at @never_waits"),
                (
                    "-np 2 --check",
                    "only_root_broadcasts",
                    "calls bcast",
                    "at @only_root_broadcasts",
                    "at @the_others",
                ),
            ],
        )

    @unsanitized
    def test_check_finds_short_buffers(self):
        self.expect(
            None,
            [
                ("-np 2 --check", name, f"too short for {words}.* at @{name}")
                for name, words in (
                    ("malloc_without_sizeof", "1000 MPI_INT: .* from malloc ends after 1000"),
                    ("gathers_into_one_share", "20 MPI_INT: .* the variable ten ends after 40"),
                    ("address_of_pointer", "1000 MPI_INT: .* stack frame"),
                )
            ],
        )

    def test_check_warns_of_what_is_legal_but_suspect(self):
        self.expect(
            0,
            [
                (
                    "-np 3 --check",
                    "leaks",
                    "ranks 0-2 never freed 1 communicator from MPI_Comm_dup at @leaked_copy",
                    "ranks 0-2 never freed 2 datatypes from MPI_Type_vector at @leaked_column",
                ),
                (
                    "-np 3 --check",
                    "assumes_rank_order",
                    r"\A.*ranks 1 and 2 raced for .* at @assumes_rank_order.*\n\Z",
                ),
                (
                    "-np 2 --check",
                    "puts_collide",
                    "rank 0's put at @put and rank 1's put at @put both reach byte 4",
                ),
            ],
        )

    def test_check_sees_a_read_before_the_wait(self):
        if run(BEGINNERS, "has_watchpoints").returncode != 0:
            self.skipTest("this machine gives no watchpoints")
        warning = "@reads_too_soon uses the buffer of the receive at @receive_to_read before"
        self.expect(0, [("-np 2 --check", "reads_too_soon", warning)])

    def test_right_programs_are_left_alone(self):
        names = "puts_apart interleaved_columns senders_take_turns other_endings buffers_just_fit"
        self.expect(
            0,
            [("-np 3", "freed_by_a_third")]
            + [
                (f"-np 3 --check --transport {way}", name)
                for name in names.split()
                for way in ("auto", "tcp")
            ],
        )


WRONG_TYPES = """#include <mpi.h>
void calls(int n, double* cells, MPI_Datatype any, void* raw) {
  int ten[10], one = 0; long wide = 0; float grid[4][4]; char bytes[64];
  MPI_Send(ten, 5, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD); /* elements of ten */
  MPI_Bcast(grid, 16, MPI_INT, 0, MPI_COMM_WORLD); /* elements of grid */
  MPI_Reduce(&one, &wide, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD); /* elements of &wide */
  MPI_Bcast(&cells, n, MPI_DOUBLE, 0, MPI_COMM_WORLD); /* &cells points to a pointer */
  MPI_Bcast(ten, 11, MPI_INT, 0, MPI_COMM_WORLD); /* ten is too short */
  MPI_Bcast(&one, 2, MPI_INT, 0, MPI_COMM_WORLD); /* &one is too short */
  MPI_Bcast(grid[0], 16, MPI_FLOAT, 0, MPI_COMM_WORLD);
  MPI_Bcast(&ten[0], 10, MPI_UNSIGNED, 0, MPI_COMM_WORLD);
  MPI_Bcast(cells, 99, any, 0, MPI_COMM_WORLD);
  MPI_Bcast(cells, 99, MPI_BYTE, 0, MPI_COMM_WORLD);
  MPI_Bcast(bytes, 16, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Bcast(raw, 99, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &wide, 1, MPI_LONG_LONG, MPI_SUM, MPI_COMM_WORLD);
  MPI_Reduce(n ? &one : MPI_IN_PLACE, &one, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
}
int MPI_Recv(void* b, int n, MPI_Datatype t, int from, int tag, MPI_Comm c, MPI_Status* s) {
  return PMPI_Recv(b, n, t, from, tag, c, s);
}
"""


class Compiling(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def minicc(self, *words, **options):
        result = run(BUILD / "bin/minicc", *words, cwd=self.folder, **options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stderr

    def test_minicc_warns_of_a_buffer_that_does_not_fit_its_datatype(self):
        (self.folder / "types.c").write_text(WRONG_TYPES)
        expected = [
            rf"types\.c:{number}: warning: .*{words}"
            for number, line in enumerate(WRONG_TYPES.splitlines(), 1)
            for words in re.findall(r"/\* (.*) \*/", line)
        ]
        warnings = self.minicc("-Werror", "-O2", "-c", "types.c").splitlines()
        self.assertEqual(len(warnings), len(expected), warnings)
        for warning, pattern in zip(warnings, expected, strict=True):
            self.assertRegex(warning, pattern)
        self.assertEqual(self.minicc("-w", "-c", "types.c"), "")
        self.assertEqual(
            self.minicc("-c", "types.c", env=os.environ | {"MINICC_WARNINGS": "0"}), ""
        )

    @unsanitized
    def test_a_report_without_lines_says_to_add_g(self):
        self.minicc("-w", SOURCE, "-o", "bare")
        for name, place in (
            ("no_such_rank", r"at bare\+0x"),
            ("null_pointer", r"in fill at bare\+0x"),
        ):
            report = minirun("-np", 1, self.folder / "bare", name).stderr
            self.assertRegex(report, rf"{place}(.|\n)*compile with -g")


if __name__ == "__main__":
    unittest.main()
