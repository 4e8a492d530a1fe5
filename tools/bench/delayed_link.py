#!/usr/bin/env python3
"""Compares `minirun --network` with a link that is really slow.

Usage: delayed_link.py BUILD [DELAY_MS [MEGABYTES_PER_SECOND]]

Four network namespaces hang on a switch, each by a cable on which wirefilter delays packets and
limits their rate. The pretend network gets that rate, and the latency that ping measures. It needs
root, and Debian's vde-switch, vde-wirefilter and iputils-ping. Nothing leaves the namespaces, and
they end with the script.
"""

import os
import re
import statistics
import subprocess
import sys
from pathlib import Path

HOSTS = [f"10.78.0.{number}" for number in (2, 3, 4, 5)]
CASES = [
    (pattern, size) for pattern in ("pingpong", "halo", "allreduce") for size in (8, 16384, 262144)
]
# A packet of 1514 bytes carries 1448 of a TCP stream.
PAYLOAD_SHARE = 1448 / 1514


def shell(script: str) -> str:
    return subprocess.check_output(["sh", "-ec", script], text=True)


def build_network(delay: float, rate: float) -> None:
    shell("""
        mount -t tmpfs none /run
        ip link set lo up
        ip link add switch type bridge
        ip addr add 10.78.0.1/24 dev switch
        ip link set switch up""")
    for number, host in enumerate(HOSTS):
        near, far, cable = f"near{number}", f"far{number}", f"cable{number}"
        shell(f"""
            ip netns add {host}
            ip link add {cable} type bridge
            ip link add host{number} type veth peer name eth0 netns {host}
            ip tuntap add {near} mode tap
            ip tuntap add {far} mode tap
            ip link set {cable} up
            ip link set host{number} master {cable} up
            ip link set {near} master {cable} up
            ip link set {far} master switch up
            ip -n {host} addr add {host}/24 dev eth0
            ip -n {host} link set eth0 up
            ip -n {host} link set lo up
            exec </dev/null >/run/{cable}.log 2>&1
            vde_switch --daemon --hub --tap {near} --sock /run/{cable}
            setsid -f sh -c 'sleep infinity |
                wirefilter -v /run/{cable}:tap://{far} -d {delay} -b {rate * 1e6:.0f}'""")
    agent = Path("/run/agent")
    agent.write_text('#!/bin/sh\nexec ip netns exec "$1" sh -c "$2"\n')
    agent.chmod(0o755)


def latency_in_microseconds() -> float:
    replies = shell(f"ip netns exec {HOSTS[0]} ping -c 40 -i 0.02 -w 10 {HOSTS[-1]}")
    return statistics.median(map(float, re.findall(r"time=([\d.]+) ms", replies))) * 1000 / 2


def times(build: Path, options: str) -> list[float]:
    """The median of three runs of each case."""
    cases = " ".join(f"{pattern} {size} 20" for pattern, size in CASES for _ in range(3))
    text = shell(
        f"{build}/bin/minirun -np 4 --timeout 120 {options} {build}/tests/bin/timed {cases}"
    )
    found = [float(word) for word in text.split()]
    return [statistics.median(found[first : first + 3]) for first in range(0, len(found), 3)]


def compare(build: Path, delay: float = 2, rate: float = 12.5) -> None:
    build_network(delay, rate)
    network = (
        f"gigabit,latency={latency_in_microseconds():.0f},"
        f"bandwidth={rate * PAYLOAD_SHARE / 1000:.4f},eager-limit=1048576"
    )
    print(f"--network {network}\n\n| Pattern | Bytes | Real, ms | Pretend, ms | Error |")
    print("|---|---|---|---|---|")
    # The ranks leave the CPUs to the cables, and choose algorithms as if each had its own.
    real = times(
        build,
        f"-H {','.join(HOSTS)} --launch-agent /run/agent --set wait.spin_us=0 --set test.cpus=4",
    )
    pretend = times(build, f"--network {network}")
    for (pattern, size), truth, guess in zip(CASES, real, pretend, strict=True):
        print(
            f"| {pattern} | {size:,} | {truth / 1000:.2f} | {guess / 1000:.2f} "
            f"| {guess / truth - 1:+.0%} |"
        )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if os.getpid() != 1:
        apart = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]
        os.execvp("unshare", [*apart, sys.executable, *sys.argv])
    compare(Path(sys.argv[1]).resolve(), *map(float, sys.argv[2:]))
