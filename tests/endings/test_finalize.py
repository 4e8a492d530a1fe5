"""What the calls that end MPI guarantee, at any point of a process's life. See endings.cpp."""

import tempfile
import unittest

from jobs import PREFIX, SANITIZED, TRANSPORTS, job, program


class Finalize(unittest.TestCase):
    def assert_succeeds(self, *command: str, **variables: str) -> None:
        for transport in TRANSPORTS:
            with self.subTest(command=command[1:], transport=transport, **variables):
                result = job(4, transport, *command, **variables)
                self.assertEqual((result.returncode, result.stdout + result.stderr), (0, ""))

    def test_freed_sends_and_receives_are_completed(self) -> None:
        for call in ("disconnect", "close-session", "finalize"):
            for length in ("short", "long"):
                self.assert_succeeds(program("endings"), call, length)

    def test_finalize_waits_for_all_ranks(self) -> None:
        for transport in TRANSPORTS:
            with tempfile.TemporaryDirectory() as folder:
                result = job(7, transport, program("endings"), "gather-files", folder)
                self.assertEqual(result.returncode, 0, result)

    def test_a_finalizing_rank_still_answers(self) -> None:
        self.assert_succeeds(program("endings"), "cancel-late")

    def test_an_exit_handler_may_use_everything(self) -> None:
        self.assert_succeeds(program("endings"), "exit-handler")

    def test_other_threads_may_call_while_mpi_starts_and_stops(self) -> None:
        self.assert_succeeds(program("endings"), "call-throughout")

    def test_a_callback_holds_no_lock_before_init_or_after_finalize(self) -> None:
        self.assert_succeeds(program("endings"), "waiting-handler")

    # The steps are Init, Use, Finalize, open a Session, Close it, and _exit.
    def test_sessions_and_the_world_model_in_any_order(self) -> None:
        for steps in ("SC", "SCSC", "SCIUF", "IUFSC", "IFSCSC", "SIFC", "ISFCSC", "ISCUF", "IAFZ"):
            for ending in ("", "_"):
                self.assert_succeeds(program("endings"), "steps", steps + ending)

    def test_constructors_and_destructors_of_globals(self) -> None:
        for before, during, after in (
            ("IU", "U", "UF"),
            ("S", "IF", "C"),
            ("", "S", "C"),
            ("", "SC", "SCIUF"),
            ("", "IUF", "SC"),
        ):
            self.assert_succeeds(
                program("endings"), "steps", during, BEFORE_MAIN=before, AFTER_MAIN=after
            )

    def test_a_session_that_is_left_open_fails_the_job(self) -> None:
        result = job(2, "shm", program("endings"), "steps", "SCS_")
        self.assertEqual(result.returncode, 1)
        self.assertIn("without calling MPI_Finalize", result.stderr)

    def test_the_library_may_be_unloaded(self) -> None:
        for use in ("world", "session"):
            self.assert_succeeds(program("unload"), str(PREFIX / "lib/libmpi_abi.so.1"), use)

    @unittest.skipIf(SANITIZED, "a sanitizer has threads of its own")
    def test_no_thread_is_left(self) -> None:
        self.assert_succeeds(program("endings"), "leave-nothing")

    @unittest.skipIf(SANITIZED, "a sanitizer has an operator new of its own")
    def test_running_out_of_memory_is_an_error_like_any_other(self) -> None:
        result = job(1, "shm", program("out_of_memory"))
        self.assertEqual((result.returncode, result.stdout + result.stderr), (0, ""))


if __name__ == "__main__":
    unittest.main()
