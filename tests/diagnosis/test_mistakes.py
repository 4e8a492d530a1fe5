"""What minirun says about programs that go wrong, and that it says nothing about right ones."""

import os
import unittest
from pathlib import Path

from jobs import MISTAKES, Reports, minirun

SOURCE = (Path(__file__).parent / "mistakes.c").read_text().splitlines()
REPORTED_LINE = 1 + next(i for i, line in enumerate(SOURCE) if "the line that is reported" in line)
TCP = "--transport tcp"
TWO_HOSTS = f"--launch-agent {Path(__file__).parents[1] / 'launcher/pretend_ssh.sh'} -H a:2,b:1"


class Diagnosis(Reports):
    program = MISTAKES

    def test_a_deadlock_is_reported_with_who_waits_for_whom(self):
        ring = (
            rf"rank 2( on b)? waits in MPI_Recv\(source 0, tag 7\) at mistakes.c:{REPORTED_LINE}\n"
        )
        self.expect(
            1,
            [
                ("-np 3", "ring", "deadlock", ring),
                (f"-np 3 {TCP}", "ring", "deadlock", ring),
                (f"{TWO_HOSTS} --set test.hosts=2", "ring", "deadlock", ring),
                ("-np 1", "ring", r"rank 0 waits in MPI_Recv\(source 0, tag 7\)"),
                (
                    f"-np 2 {TCP}",
                    "wrong_tag",
                    r"\(source 1, tag 8, 4 bytes\), which fits but for its tag",
                ),
                (
                    "-np 2",
                    "wrong_communicator",
                    r"MPI_Probe\(source 1, tag 7\)",
                    r"on halo\), which fits but for its communicator",
                ),
                (
                    "-np 2",
                    "wait_for_anyone",
                    r"MPI_Waitall\(source any, tag 1\)",
                    r"pending receive \(source any, tag 2\)",
                    "rank 1 waits in MPI_Finalize",
                ),
                ("-np 2", "send_first 1000000", r"MPI_Send\(destination 1, tag 3, 4000000 bytes\)"),
                (
                    "-np 2",
                    "unready_partition",
                    r"rank 0 waits in MPI_Wait\(destination 1, tag 3, 8 bytes\)",
                    "rank 1 needs rank 0 for a partitioned message",
                ),
                ("-np 2 --check", "send_first 1", r"MPI_Send\(destination 1, tag 3, 4 bytes\)"),
                (
                    "-np 3",
                    "bcast_or_recv",
                    "rank 0 waits in MPI_Bcast",
                    "rank 1 waits in MPI_Recv",
                    "collective 1 on MPI_COMM_WORLD: bcast with root 1",
                ),
            ],
        )

    @unittest.skipIf(os.environ.get("TEST_SANITIZE") == "thread", "its own thread never waits")
    def test_threads_deadlock_once_all_of_them_wait(self):
        self.expect(
            1,
            [
                (
                    "-np 3 --set progress.thread=true",
                    "ring",
                    "deadlock",
                    "rank 2 waits in MPI_Recv",
                ),
                ("-np 2", "all_threads_wait", r"source 1, tag 1\)", r"source 1, tag 2\)"),
            ],
        )

    def test_mismatched_collectives_fail_by_default(self):
        self.expect(
            None,
            [
                ("-np 3", "own_root", r"root \d(.|\n)*root \d"),
                (
                    f"-np 3 {TCP}",
                    "own_root",
                    "different collective calls on MPI_COMM_WORLD",
                    "root 0|root 1",
                ),
                (f"-np 2 {TCP}", "own_root_then_free", "a communicator that has been freed"),
                ("-np 3", "bcast_or_barrier", "(?i)barrier"),
                (f"-np 3 {TCP}", "bcast_or_barrier", "(?i)barrier"),
            ],
        )

    def test_a_mismatch_is_found_among_the_programs_that_a_script_runs(self):
        result = minirun(
            "-np", 2, *TCP.split(), "sh", "-c", '"$0" send_first; "$0" own_root', MISTAKES
        )
        self.assertRegex(result.stderr, r"rank 0 made 1.* root 0\n.*rank 1 made 1.* root 1\n")

    def test_check_names_the_call_and_both_values(self):
        check = "-np 3 --check"
        self.expect(
            None,
            [
                (check, "odd_count", "collective 2 on MPI_COMM_WORLD", "10 MPI_INT", "20 MPI_INT"),
                (check, "odd_op", "uses MPI_MAX", "uses MPI_SUM"),
                (check, "own_root", r"rank (\d) has root \1, and rank (\d) has root \2"),
                (check, "bcast_or_barrier", "rank 1 calls barrier", "calls bcast"),
                (
                    check,
                    "odd_gathered_type",
                    "rank 0 expects 2 MPI_INT, and rank 1 gives 2 MPI_FLOAT",
                ),
                (
                    f"{check} {TCP}",
                    "odd_received_type",
                    "sent as 3 MPI_INT and received as 3 MPI_FLOAT",
                ),
                (check, "buffer_changed", r"to rank 1 with tag 5 \(begun at .*\) changed"),
                (
                    check,
                    "leftovers",
                    r"rank 0 never completed a request \(peer 1, tag 5\)",
                    r"rank 1 never received a message \(source 0, tag 5, 4 bytes\)",
                ),
            ],
        )

    def test_a_timeout_says_what_each_rank_was_doing(self):
        self.expect(
            124,
            [
                (
                    "-np 3 --timeout 3",
                    "slow_peers",
                    r"rank 0 waits in MPI_Recv\(source 2, tag 4\)",
                    "rank 1 polls in MPI_Test",
                    "rank 2 is busy",
                ),
                (
                    "-np 2 --timeout 3 --set deadlock.detect=false",
                    "ring",
                    "rank 1 waits in MPI_Recv",
                ),
            ],
        )

    def test_correct_programs_are_left_alone(self):
        self.expect(
            0,
            [
                (f"-np 2 {options}", program)
                for options in ("", TCP, "--check")
                for program in ("sleeper", "stopped", "late_thread", "like_signatures")
            ]
            + [("-np 2", "send_first 1")],
        )


if __name__ == "__main__":
    unittest.main()
