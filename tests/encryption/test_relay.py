"""What somebody on the wire between two hosts can read, and what comes of changing it."""

import unittest
from collections.abc import Callable

from cluster import enter_sandbox
from relay import DATA_PORT, HOSTS, RENDEZVOUS_PORT, Change, Relay, address_of, start_hosts
from support import PREFIX, Case, Result, Word

MARK = b"for rank 1 only"
PROGRAM = PREFIX / "tests/bin/marked_messages"
PORTS = {"MINIMPI_TCP_PORT_RANGE": str(DATA_PORT)}
# This record is well inside the long message. The other direction never has so many.
MIDWAY = 30


def at_record(wanted: int, change: Callable[[bytes], bytes | None]) -> Change:
    return lambda number, record: change(record) if number == wanted else record


def flip_a_bit(record: bytes) -> bytes:
    return record[:9] + bytes([record[9] ^ 1]) + record[10:]


class RelayedCase(Case):
    def relay(self, port: int, change: Change | None = None) -> Relay:
        relay = Relay(port, change)
        self.addCleanup(relay.close)
        return relay


class Jobs(RelayedCase):
    def run_job(self, *words: Word) -> Result:
        enter = self.script("enter", 'exec ip netns exec "$1" sh -c "$2"')
        return self.minirun("--launch-agent", enter, "-H", "a,b", *words, PROGRAM, env=PORTS)

    def test_a_capture_shows_no_payload(self) -> None:
        relay = self.relay(DATA_PORT)
        self.assert_prints(self.run_job(), ["received, 0 wrong, OpenSSL loaded"])
        self.assertGreater(sum(map(len, relay.captures)), 1 << 20)
        self.assertFalse(any(MARK in capture for capture in relay.captures))

    def test_it_does_with_encryption_off(self) -> None:
        relay = self.relay(DATA_PORT)
        result = self.run_job("--set", "tcp.encrypt=off")
        self.assert_prints(result, ["received, 0 wrong, OpenSSL not loaded"])
        self.assertTrue(any(MARK in capture for capture in relay.captures))

    def test_one_host_does_without_openssl(self) -> None:
        for transport in ("shm", "tcp"):
            result = self.minirun("-np", 2, "--transport", transport, PROGRAM)
            self.assert_prints(result, ["received, 0 wrong, OpenSSL not loaded"])

    def assert_caught(self, change: Callable[[bytes], bytes | None], cause: str) -> None:
        self.relay(DATA_PORT, at_record(MIDWAY, change))
        result = self.run_job()
        self.assertEqual(result.out, "failed, 0 wrong, OpenSSL loaded\n")
        self.assertRegex(result.err, rf"contact with rank 0 on a was lost{cause}")
        self.assertEqual(result.code, 1)

    def test_an_altered_record(self) -> None:
        self.assert_caught(flip_a_bit, ": the encrypted stream was altered")

    def test_a_replayed_record(self) -> None:
        self.assert_caught(lambda record: 2 * record, ": the encrypted stream was altered")

    def test_a_missing_record(self) -> None:
        self.assert_caught(lambda _: b"", ": the encrypted stream was altered")

    def test_a_cut_stream(self) -> None:
        self.assert_caught(lambda _: None, "")


class Groups(RelayedCase):
    def run_members(self, *variables: dict[str, str]) -> list[str]:
        """A member on each host, which goes on with barriers until one fails, and then shrinks."""
        secret = self.folder / "secret"
        self.assert_prints(self.spawn(PREFIX / "bin/minimpi", "secret", secret).finish(), [])
        self.assertEqual(secret.stat().st_mode & 0o777, 0o600)
        self.assertIn("exists", self.spawn(PREFIX / "bin/minimpi", "secret", secret).finish().err)
        common = PORTS | {
            "MASTER_ADDR": address_of("a"),
            "MASTER_PORT": str(RENDEZVOUS_PORT),
            "WORLD_SIZE": "2",
        }
        # The file ends with a newline, and the variable does not.
        secrets = [{"MASTER_SECRET_FILE": str(secret)}, {"MASTER_SECRET": secret.read_text()[:-1]}]
        members = [
            self.spawn(
                *("ip", "netns", "exec", host, PREFIX / "tests/bin/partitioned", "busy"),
                env=common | secrets[rank] | variables[rank] | {"RANK": str(rank)},
            )
            for rank, host in enumerate(HOSTS)
        ]
        return [member.finish().out for member in members]

    def test_the_rendezvous_is_encrypted_and_altering_makes_no_two_groups(self) -> None:
        kinds = set()
        self.relay(RENDEZVOUS_PORT, lambda _, record: kinds.add(record[:3]) or record)
        self.relay(DATA_PORT, at_record(MIDWAY, flip_a_bit))
        outputs = self.run_members({}, {})
        # TLS's greetings, its change of cipher, and encrypted data.
        self.assertEqual(kinds, {b"\x16\3\1", b"\x16\3\3", b"\x14\3\3", b"\x17\3\3"})
        self.assertRegex(outputs[1], "joined\n.*no majority")

    def meet_at_a_store(self, secret: str) -> list[str]:
        program = PREFIX / "tests/bin/stored_member"
        members = [
            self.spawn("ip", "netns", "exec", host, program, self.folder, rank, secret, env=PORTS)
            for rank, host in enumerate(HOSTS)
        ]
        return [member.finish().out for member in members]

    def test_a_long_secret_may_leave_its_host(self) -> None:
        self.relay(DATA_PORT)
        self.assertEqual(self.meet_at_a_store("s" * 32), ["a group of 2\n"] * 2)

    def test_a_short_secret_may_not(self) -> None:
        relay = self.relay(DATA_PORT)
        for output in self.meet_at_a_store("s" * 31):
            self.assertRegex(output, "another host, so the group needs a secret of at least 32")
        self.assertEqual(relay.captures, [])

    def test_members_must_agree_on_encryption(self) -> None:
        self.relay(RENDEZVOUS_PORT)
        outputs = self.run_members({}, {"MINIMPI_TCP_ENCRYPT": "off"})
        self.assertIn("disagree on settings", outputs[0])
        self.assertRegex(outputs[1], "disagree on settings.*tcp.encrypt=off")


if __name__ == "__main__":
    enter_sandbox()
    start_hosts()
    unittest.main()
