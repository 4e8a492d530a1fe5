"""The Wireshark dissector, on a real capture of a job in a network namespace of its own."""

import sys
import tempfile
import unittest
from collections import Counter
from pathlib import Path

from jobs import BUILD, ROOT, require, run

# Captures on loopback while the job runs. The closing call to port 9 shows that all is written.
CAPTURE = r"""
capture=$1; shift
ip link set lo up
dumpcap -q -i lo -f tcp -B 16 -a duration:100 -w "$capture" 2>/dev/null &
mark() {
  until tshark -r "$capture" -Y "tcp.dstport == $1" 2>/dev/null | grep -q .; do
    kill -0 $! || exit 1
    (: >"/dev/tcp/127.0.0.1/$1") 2>/dev/null
  done
}
mark 7; "$@"; mark 9
kill $!; wait
"""


class Dissector(unittest.TestCase):
    def test_it_shows_the_handshake_and_every_frame(self):
        with tempfile.TemporaryDirectory() as folder:
            capture = Path(folder) / "job.pcapng"
            job = run(
                "unshare",
                "--net",
                "bash",
                "-c",
                CAPTURE,
                "-",
                capture,
                BUILD / "bin/minirun",
                "-np",
                2,
                "--transport",
                "tcp",
                "--set",
                "tcp.eager_limit=128K",
                BUILD / "examples/1_eager_limit",
            )
            self.assertIn("every message came back", job.stdout, job.stderr)
            fields = (
                "minimpi.handshake",
                "minimpi.kind",
                "minimpi.message_size",
                "_ws.malformed",
                "_ws.lua.error",
            )
            shown = run(
                "tshark",
                "-X",
                f"lua_script:{ROOT}/tools/wireshark/minimpi.lua",
                "-r",
                capture,
                "-T",
                "fields",
                "-o",
                "tcp.reassemble_out_of_order:TRUE",
                *(f"-e{field}" for field in fields),
            )
        rows = [line.split("\t") for line in shown.stdout.splitlines()]
        self.assertTrue(rows, shown.stderr)
        handshake, kinds, sizes, malformed, errors = (
            Counter(value for cell in column for value in cell.split(",") if value)
            for column in zip(*rows, strict=True)
        )
        self.assertEqual(set(handshake), {"challenge", "response", "verdict"})
        self.assertGreaterEqual(kinds.pop("10"), 1)  # goodbye
        self.assertEqual(kinds.pop("13"), 2)  # setup
        # Eager, two of them for MPI_Finalize; rts; cts; data.
        self.assertEqual(kinds, {"1": 6, "3": 2, "7": 2, "4": 2})
        self.assertEqual(sizes, {str(1 << 19): 2})
        self.assertFalse(malformed + errors)


if __name__ == "__main__":
    require("tshark")
    if run("unshare", "--net", "true").returncode != 0:
        print("skipped: needs the right to make a network namespace")
        sys.exit(77)
    unittest.main()
