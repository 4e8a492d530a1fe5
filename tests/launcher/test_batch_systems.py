"""Jobs as LSF, SGE, Kubernetes and Horovod start them, with stand-ins for their commands."""

import os
import sys
import unittest
from pathlib import Path

from support import PRETEND_SSH, SCENARIO, Case, hello_from

WHERE = ("sh", "-c", 'echo $PMI_RANK $HOSTNAME $STARTED_BY; exec "$0" hello', SCENARIO)


class StandIns(Case):
    def setUp(self) -> None:
        super().setUp()
        self.stand_in_for_ssh("-x -T -o BatchMode=yes")
        self.path = {"PATH": f"{self.folder}:{os.environ['PATH']}"}

    def stand_in(self, name: str, options: str, then: str) -> None:
        """It insists on exactly these options before the host."""
        check = f'for o in {options}; do [ "$1" = "$o" ] || exit 9; shift; done'
        self.script(name, f"{check}\n{then}")

    def stand_in_for_ssh(self, options: str) -> None:
        self.stand_in("ssh", options, f'exec {PRETEND_SSH[1]} "$@"')

    def stand_in_for_scheduler(self, name: str, options: str) -> None:
        then = f'export HOSTNAME="$1" STARTED_BY={Path(name).name}; shift; exec "$@"'
        self.stand_in(name, options, then)

    def file(self, text: str) -> str:
        (self.folder / "hosts").write_text(text)
        return str(self.folder / "hosts")

    def assert_runs_on(self, hosts: str, starter: str, env: dict[str, str], *words: str) -> None:
        places = [f"{rank} {host} {starter}".strip() for rank, host in enumerate(hosts.split())]
        result = self.minirun(*words, *WHERE, env=self.path | env)
        self.assert_prints(result, places + hello_from(len(places)))


class BatchSystems(StandIns):
    def test_a_node_file_outside_a_job_is_a_list_for_ssh(self) -> None:
        self.assert_runs_on("a a b", "", {"PBS_NODEFILE": self.file("a\na\nb\n")})

    def test_lsf(self) -> None:
        (self.folder / "lsf").mkdir()
        self.stand_in_for_scheduler("lsf/blaunch", "")
        job = {"LSB_MCPU_HOSTS": "a 1 b 2 ", "LSF_BINDIR": str(self.folder / "lsf")}
        self.assert_runs_on("a b b", "blaunch", job)
        job["LSB_MCPU_HOSTS"] = f"{os.uname().nodename} 1 b 2"
        self.assert_runs_on("b b", "blaunch", job, "-nolocal")
        self.assert_fails(self.minirun("true", env={"LSB_MCPU_HOSTS": "a 1 b"}), 2, "LSB_MCPU")

    def test_sge(self) -> None:
        (self.folder / "bin/lx").mkdir(parents=True)
        self.stand_in_for_scheduler("bin/lx/qrsh", "-inherit -V")
        hosts = self.file("a 2 all.q@a UNDEFINED\nb 1 all.q@b 0,0:0,1\n")
        job = {"PE_HOSTFILE": hosts, "SGE_ROOT": str(self.folder), "ARC": "lx"}
        self.assert_runs_on("a a b", "qrsh", job)
        self.assert_runs_on("a b a b", "qrsh", job, "-np", "4", "--map-by", "ppr:1:node")

    def test_the_mpi_operator(self) -> None:
        retry = "-o ConnectionAttempts=10"
        self.stand_in_for_ssh(f"{retry} -x -T -o BatchMode=yes")
        a, b = (f"pi-worker-{number}.pi.default.svc" for number in range(2))
        for count, hosts, arguments in (
            (" slots=2", "OMPI_MCA_orte_default_hostfile", "OMPI_MCA_plm_rsh_args"),
            (":2", "HYDRA_HOST_FILE", "HYDRA_LAUNCH_EXTRA_ARGS"),
            (":2", "I_MPI_HYDRA_HOST_FILE", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS"),
        ):
            env = {hosts: self.file(f"{a}{count}\n{b}{count}\n"), arguments: retry}
            self.assert_runs_on(f"{a} {a} {b} {b}", "", env, "-n", "4")


class Horovod(StandIns):
    def test_it_recognises_the_version(self) -> None:
        self.assertRegex(self.minirun("--version").out, r"\Aminirun \(minimpi\).*\n.*Open MPI")

    def test_its_line_for_open_mpi(self) -> None:
        self.stand_in_for_ssh("-p 2222 -i key -x -T -o BatchMode=yes")
        line = (
            "--allow-run-as-root --tag-output -np 10 -H a:9,b:1 -bind-to none -map-by slot "
            "-mca pml ob1 -mca btl ^openib --timestamp-output -mca btl_tcp_if_include eth0,eth1 "
            f"-x NCCL_SOCKET_IFNAME=eth0,eth1 --output-filename {self.folder}/logs -x PATH -x UNSET"
        )
        show = ("sh", "-c", "echo $HOSTNAME $MINIMPI_TCP_INTERFACE; printf oops >&2")
        ssh = ("-mca", "plm_rsh_args", "-p 2222 -i key")
        result = self.minirun(*line.split(), *ssh, *show, env=self.path)
        self.assertEqual((result.code, len(result.lines)), (0, 10), result.err)
        for rank, host in (0, "a"), (9, "b"):
            expected = rf"\d{{4}}-\d\d-\d\d \d\d:\d\d:\d\d \[{rank}\] {host} eth0,eth1\n"
            self.assertRegex(result.out, expected)
            folder = self.folder / f"logs/1/rank.0{rank}"
            self.assertRegex((folder / "stdout").read_text(), rf"\A{expected}\Z")
            self.assertTrue((folder / "stderr").read_text().endswith(f"[{rank}] oops"))

    def test_its_line_for_mpich(self) -> None:
        self.stand_in_for_ssh("-p 2222 -x -T -o BatchMode=yes")
        line = (
            "-l -np 4 -ppn 2 -hosts a,b -bind-to none -map-by slot -bootstrap=ssh -iface eth0 "
            f"-genv NCCL_SOCKET_IFNAME=eth0 -outfile-pattern {self.folder}/%h.log"
        )
        show = ("printenv", "NCCL_SOCKET_IFNAME")
        result = self.minirun(
            *line.split(), "-bootstrap-exec-args", "-p 2222", *show, env=self.path
        )
        self.assert_prints(result, [])
        lines = (self.folder / "b.log").read_text().splitlines()
        self.assertCountEqual(lines, ["[2] eth0", "[3] eth0"])


class Placement(Case):
    def test_each_host_is_asked_for_its_sockets(self) -> None:
        ssh = self.script("ssh", 'HWLOC_SYNTHETIC="package:${1#h} core:4 pu:1" exec sh -c "$2"')
        words = ("--launch-agent", ssh, "-H", "h1,h2,h3", "--set", "launch.fanout=2")
        result = self.minirun(*words, "--map-by", "ppr:1:socket:PE=2", "--report-bindings", "true")
        places = ((1, "0-1"), (2, "0-1"), (2, "4-5"), (3, "0-1"), (3, "4-5"), (3, "8-9"))
        self.assertCountEqual(
            result.err.splitlines(),
            [
                f"minirun: rank {rank} on h{host} is bound to CPUs {cpus}"
                for rank, (host, cpus) in enumerate(places)
            ],
        )
        for policy, cause in (("ppr:1:l3cache", "has no l3cache"), ("socket:PE=5", "has only 4")):
            self.assert_fails(self.minirun(*words, "--map-by", policy, "true"), 2, cause)

    def test_ranks_of_several_cores_fill_a_host_before_its_slots_end(self) -> None:
        two_sockets = 'HOSTNAME=$1 HWLOC_SYNTHETIC="package:2 core:4 pu:1" exec sh -c "$2"'
        agent = ("--launch-agent", self.script("ssh", two_sockets))
        for line, hosts in (
            ("-H a:8,b:8 -np 3 --map-by slot:PE=4", "aab"),
            ("-H a:8,b:8 --map-by socket:PE=3", "aabb"),
            ("-hosts a,a,a,b,b,b --cpus-per-proc 4", "aabb"),
            ("-H a:1,b:8 --map-by slot:PE=4", "abb"),
            ("-H a:8,b:8 -np 3 --map-by slot:PE=4 --bind-to none", "aaa"),
        ):
            result = self.minirun(*agent, *line.split(), "sh", "-c", "echo $PMI_RANK $HOSTNAME")
            self.assert_prints(result, [f"{rank} {host}" for rank, host in enumerate(hosts)])

    def test_a_host_that_cannot_be_asked_is_named(self) -> None:
        result = self.minirun("--launch-agent", "false", "-H", "a", "-npersocket", 1, "true")
        self.assert_fails(result, 1, "cannot start on host a: false exited with code 1")

    def test_openmp_ranks_share_out_the_cpus(self) -> None:
        cpus = os.sched_getaffinity(0)
        show = (sys.executable, "-c", "import os; print(*os.sched_getaffinity(0))")
        for variable in ("OMP_PROC_BIND=close", "OMP_PLACES=cores"):
            result = self.minirun("-np", len(cpus), "-x", variable, *show)
            self.assert_prints(result, [str(cpu) for cpu in cpus])

    def test_a_fabric_is_not_dropped_in_silence(self) -> None:
        result = self.minirun("-launcher", "fork", "-H", "a,b", "--mca", "pml", "ucx", "true")
        self.assert_fails(result, 0, "TCP in spite of pml=ucx")


class Streams(Case):
    def test_streams_can_be_merged_and_input_withheld(self) -> None:
        words = (
            "-np",
            1,
            "--stdin",
            "none",
            "--merge-stderr-to-stdout",
            "-prepend-pattern",
            "%r%%",
        )
        result = self.start(*words, "sh", "-c", "cat; echo oops >&2").finish(b"unread\n")
        self.assert_prints(result, ["0%oops"])

    def test_a_file_that_cannot_be_written_fails_the_job(self) -> None:
        result = self.minirun("-outfile-pattern", "/dev/null/%r", "true")
        self.assert_fails(result, 1, "cannot write /dev/null/0")
        result = self.minirun("-outfile-pattern", "/dev/full", "echo")
        self.assert_fails(result, 1, "No space left")


if __name__ == "__main__":
    unittest.main()
