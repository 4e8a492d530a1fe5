"""What minirun and minimpi write: files that replace older ones, and names in messages."""

import json
import os
import stat
import unittest

from support import MINIRUN, PREFIX, SCENARIO, Case, Result, Word

MINIMPI = PREFIX / "bin/minimpi"


class Files(Case):
    def limited(self, kibibytes: int, *words: Word) -> Result:
        """To its writer, a file that reaches `ulimit -f` is like a full disk."""
        line = f'cd "{self.folder}"; ulimit -f {kibibytes}; exec "$@"'
        return self.spawn("bash", "-c", line, "bash", *words).finish()

    def test_a_write_that_fails_keeps_the_old_file(self) -> None:
        old = self.folder / "old.html"
        old.write_text("precious")
        # Only minirun has the limit, which would also cover its rank's trace buffer.
        unlimited = self.script("unlimited", 'ulimit -Sf unlimited; exec sh -c "$2"')
        limit_softly = ("bash", "-c", 'ulimit -Sf 1; exec "$@"', "bash")
        remote = ("--launch-agent", unlimited, "-H", "a")
        for words in (
            (MINIRUN, *remote, "--trace", old, SCENARIO, "hello"),
            (MINIMPI, "explain", "bcast", "--html", old),
            (MINIMPI, "simulate", "bcast", "--plot", old),
        ):
            with self.subTest(words):
                result = self.spawn(*limit_softly, *words).finish()
                self.assertIn(f"cannot write {old}: File too large", result.err)
                self.assertEqual((result.code, old.read_text()), (1, "precious"))
                self.assertCountEqual(self.folder.iterdir(), [old, unlimited])

    def test_a_new_trace_keeps_the_link_and_the_mode(self) -> None:
        real, link = self.folder / "real", self.folder / "link.json"
        real.touch(0o600)
        link.symlink_to("real")
        self.assertEqual(self.minirun("-np", 1, "--trace", link, SCENARIO, "hello").code, 0)
        self.assertTrue(link.is_symlink() and json.loads(real.read_text())["traceEvents"])
        self.assertEqual(stat.S_IMODE(real.stat().st_mode), 0o600)

    def test_a_pipe_is_written_directly(self) -> None:
        result = self.spawn(MINIMPI, "simulate", "bcast", "--plot", "/dev/stdout").finish()
        self.assertIn("</svg>", result.out)

    def test_trace_buffers_fit_under_the_limit_on_file_sizes(self) -> None:
        words = (MINIRUN, "-np", 1, "--trace", "run.json", "true")
        self.assert_prints(self.limited(1000, *words), [])
        self.assertIn("traceEvents", json.loads((self.folder / "run.json").read_text()))
        self.assert_fails(self.limited(50, *words), 126, "`ulimit -f` allows 50 KiB")

    def test_output_past_the_limit_on_file_sizes_fails_the_job(self) -> None:
        result = self.limited(1, "sh", "-c", 'exec "$0" -np 2 yes >output', MINIRUN)
        self.assert_fails(result, 1, "cannot write the output: File too large")


class Names(Case):
    def test_no_message_passes_control_characters_on(self) -> None:
        name = os.fsdecode(b"caf\xc3\xa9\x1b[2J\r\xc2\x9b\x9b")
        for words in (
            (MINIRUN, "-np", 2, SCENARIO, "named", name),
            (MINIRUN, "-np", 1, name),
            (MINIRUN, "-np", 1, "-wdir", name, "true"),
            (MINIRUN, "-H", "x" + name.replace("\r", "\x7f"), "true"),
            (MINIRUN, "--hostfile", name, "true"),
            (MINIRUN, "--trace", f"{name}/run.html", "true"),
            (MINIRUN, "--set", f"{name}=1", "true"),
            (MINIRUN, "-np", 1, "--set", f"coll.rules_file={name}", SCENARIO, "hello"),
            ("env", f"MINIMPI_COLL_RULES_FILE={name}", SCENARIO, "hello"),
            (MINIMPI, "explain", name),
            (MINIMPI, name),
        ):
            with self.subTest(words):
                said = self.spawn(*words).finish().err
                self.assertRegex(said, r"café\\x1b\[2J\\x(0d|7f)\\xc2\\x9b\\x9b")
                self.assertTrue(said.replace("\n", "").isprintable(), ascii(said))


if __name__ == "__main__":
    unittest.main()
