"""Jobs that outlive their ranks. The checks of each call are in survivors.c."""

import unittest

from jobs import TRANSPORTS, job, program

SURVIVORS = program("survivors")
KILLED = 128 + 9


class Survival(unittest.TestCase):
    def survives(self, ranks: int, survivors: int, *arguments: str) -> None:
        for transport in TRANSPORTS:
            with self.subTest(transport=transport, arguments=arguments):
                result = job(ranks, transport, "--fault-tolerant", SURVIVORS, *arguments)
                self.assertEqual(result.stdout, "finished\n" * survivors, result.stderr)
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertEqual(result.stderr.count("; the others go on\n"), ranks - survivors)

    def test_survivors_agree_and_shrink(self) -> None:
        self.survives(4, 3, "agree_and_shrink")

    def test_a_receive_from_any_source_waits_for_an_acknowledgement(self) -> None:
        self.survives(4, 3, "receive_from_any")

    def test_an_intercommunicator_shrinks(self) -> None:
        self.survives(4, 3, "between_two_groups")

    def test_survivors_free_their_windows(self) -> None:
        self.survives(4, 3, "free_windows")

    def test_ranks_may_die_at_any_moment(self) -> None:
        for seed in range(3):
            self.survives(7, 4, "die_at_any_moment", str(seed))

    def test_a_rank_that_exits_gives_the_job_its_code(self) -> None:
        for flag in (["--with-ft", "ulfm"], ["-disable-auto-cleanup"]):
            result = job(3, "shm", *flag, SURVIVORS, "exit_early")
            self.assertEqual((result.returncode, result.stdout), (3, "finished\n" * 2))
            self.assertRegex(result.stderr, "^minirun: rank 1 exited .*3; the others go on\n$")

    def test_a_job_with_no_survivor_fails(self) -> None:
        self.assertEqual(job(2, "shm", "--fault-tolerant", SURVIVORS, "all_die").returncode, KILLED)

    def test_a_fatal_handler_still_ends_the_job(self) -> None:
        result = job(3, "shm", "--fault-tolerant", SURVIVORS, "fatal_handler")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("MPIX_ERR_PROC_FAILED", result.stderr)

    def test_a_rank_that_never_joins_ends_the_job(self) -> None:
        result = job(1, "shm", "--fault-tolerant", SURVIVORS, "none", ":", "-np", "1", "false")
        self.assertEqual((result.returncode, result.stdout), (1, ""))

    def test_without_the_flag_a_death_ends_the_job(self) -> None:
        result = job(4, "shm", SURVIVORS, "receive_from_any")
        self.assertEqual(result.returncode, KILLED)
        self.assertNotIn("the others go on", result.stderr)


if __name__ == "__main__":
    unittest.main()
