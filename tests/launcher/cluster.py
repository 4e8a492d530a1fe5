#!/usr/bin/env python3
"""Hosts made of namespaces, each with its own name, addresses, /dev/shm and sshd.

It all lives in a sandbox with private network, mount and process namespaces, so nothing reaches
the real network, and everything disappears when the first process ends.

As a program, it runs a command there:  cluster.py build/bin/minirun -H a,b,c hostname
"""

import os
import socket
import subprocess
import sys
from pathlib import Path

from support import require_programs, skip_suite, wait_until

HOSTS = ("a", "b", "c")
STATE = Path("/run/cluster")


def run(command: str) -> str:
    return subprocess.run(command, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout


def enter_sandbox() -> None:
    """Starts this program again inside one, or skips the suite."""
    if "TEST_SANDBOXED" in os.environ:
        run("ip link set lo up && mount -t tmpfs none /run && mount -t tmpfs none /dev/shm")
        socket.sethostname("head")
        STATE.mkdir()
        return
    require_programs("unshare", "ip")
    unshare = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
    trial = subprocess.run([*unshare, "true"], stderr=subprocess.PIPE, text=True, check=False)
    if trial.returncode != 0:
        skip_suite(f"needs root, with the right to make namespaces ({trial.stderr.strip()})")
    # The shell is the first process, and collects orphans.
    first = ["sh", "-c", '"$@"; exit $?', "sh", sys.executable, "-B", *sys.argv]
    os.execvpe("unshare", unshare + first, os.environ | {"TEST_SANDBOXED": "1"})


def replace_file(path: str, text: str) -> None:
    """Within the sandbox only."""
    (STATE / Path(path).name).write_text(text)
    run(f"mount --bind {STATE / Path(path).name} {path}")


def address_of(host: str) -> str:
    return f"10.77.0.{HOSTS.index(host) + 2}"


def make_hosts() -> None:
    """As on many real machines, the first interface is a bridge with one address everywhere."""
    decoy = (
        "link add docker0 type bridge\naddr add 172.17.0.1/16 dev docker0\nlink set docker0 up\n"
    )
    configure_network("", decoy + "link add switch type bridge\n" + join_commands("switch", 1))
    for number, host in enumerate(HOSTS, 2):
        run(f"ip netns add {host}")
        configure_network(host, decoy + "link set lo up\n")
        cable = f"link add to-{host} type veth peer name eth0 netns {host}\n"
        configure_network("", cable + f"link set to-{host} master switch up\n")
        configure_network(host, join_commands("eth0", number))


def run_on(host: str, daemon: str) -> None:
    """The daemon sees only the files that have been replaced by now."""
    apart = f"hostname {host} && mount -t tmpfs none /dev/shm"
    run(f"ip netns exec {host} unshare --uts --mount sh -c '{apart} && exec {daemon}'")


def start_hosts() -> None:
    """ssh reaches `a` over IPv4 and `a6` over IPv6, and likewise b and c.

    As on many real machines, each host's own name resolves to loopback.
    """
    require_programs("ssh", "sshd", "ssh-keygen", "ss")
    make_hosts()
    run(f"mkdir /run/sshd && ssh-keygen -q -t ed25519 -N '' -f {STATE}/key")
    replace_file("/etc/hosts", "127.0.0.1 localhost\n127.0.1.1 head a b c\n")
    (STATE / "sshd_config").write_text(
        f"HostKey {STATE}/key\nAuthorizedKeysFile {STATE}/key.pub\nPidFile none\nUsePAM no\n"
        "StrictModes no\nKexAlgorithms curve25519-sha256\nAcceptEnv TEST_JOB\n"
        f"SetEnv HOME={STATE}\n"
    )
    aliases = ""
    for number, host in enumerate(HOSTS, 2):
        aliases += f"Host {host}\nHostName {address_of(host)}\n"
        aliases += f"Host {host}6\nHostName fd77::{number}\n"
    replace_file(
        "/etc/ssh/ssh_config",
        f"{aliases}Host *\nIdentityFile {STATE}/key\nUserKnownHostsFile /dev/null\n"
        "StrictHostKeyChecking no\nLogLevel error\nSendEnv TEST_JOB\n",
    )
    for host in HOSTS:
        run_on(host, f"$(command -v sshd) -f {STATE}/sshd_config -E {STATE}/{host}.log")
    wait_until(lambda: all(map(has_sshd, HOSTS)), "each sshd to listen")


def has_sshd(host: str) -> bool:
    return run(f"ip netns exec {host} ss -Hltn").count(":22 ") == 2


def join_commands(interface: str, number: int) -> str:
    return (
        f"addr add 10.77.0.{number}/24 dev {interface}\n"
        f"addr add fd77::{number}/64 dev {interface} nodad\nlink set {interface} up\n"
    )


def configure_network(host: str, commands: str) -> None:
    namespace = ["-n", host] if host else []
    subprocess.run(["ip", *namespace, "-batch", "-"], input=commands, text=True, check=True)


if __name__ == "__main__":
    enter_sandbox()
    start_hosts()
    os.execvp(sys.argv[1], sys.argv[1:])
