"""How to build against each MPI, and how to launch it on its best settings."""

import math
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

Environment = dict[str, str]

# With more unexpected messages than FI_TCP_MAX_SAVED, which is 64 by default, libfabric hangs.
LIBFABRIC_TCP = {"FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo", "FI_TCP_MAX_SAVED": "4096"}

# How the names start of the cases that time no collective.
WITHOUT_COLLECTIVES = (
    *("p2p/", "traffic/", "edges/", "ring/", "datatype"),
    *("patterns/burst", "patterns/overlap/", "patterns/workers/", "patterns/ring/"),
)


class BenchError(Exception):
    """A mistake or a failure that is told in one message, without a traceback."""


@dataclass(frozen=True)
class Job:
    transport: str
    ranks: int
    hosts: tuple[str, ...] = field(default=(), compare=False)  # for the transport "mixed"

    @property
    def host_options(self) -> list[str]:
        """Equal blocks of ranks. Binding is off, since the hosts may be namespaces of one."""
        if not self.hosts:
            return []
        slots = math.ceil(self.ranks / len(self.hosts))
        return ["-H", ",".join(f"{host}:{slots}" for host in self.hosts), "--bind-to", "none"]

    @property
    def tcp(self) -> bool:
        return self.transport == "tcp"

    @property
    def oversubscribed(self) -> bool:
        return self.ranks > len(os.sched_getaffinity(0))


@dataclass
class Command:
    words: list[str]
    environment: Environment = field(default_factory=dict)


@dataclass
class Mpi:
    name: str
    prefix: Path

    @property
    def abi(self) -> str:
        """MPIs that give the same text here can link the same object files."""
        return str(self.prefix)

    def tool(self, name: str) -> str:
        path = self.prefix / "bin" / name
        if not path.exists():
            raise BenchError(f"{self.name}: {path} does not exist")
        return str(path)

    def compiler(self, cxx: bool) -> Command:
        # The same compilers for all, whichever ones a package was built with.
        compilers = {"OMPI_CC": "cc", "OMPI_CXX": "c++", "MPICH_CC": "cc", "MPICH_CXX": "c++"}
        return Command([self.tool("mpicxx" if cxx else "mpicc")], compilers)

    def fortran_compiler(self) -> Command:
        return Command([self.tool("mpif90")], {"OMPI_FC": "gfortran", "MPICH_FC": "gfortran"})

    def link_flags(self) -> list[str]:
        return [f"-Wl,-rpath,{self.prefix}/lib"]

    def launcher(self, job: Job) -> Command:
        raise NotImplementedError

    def competes(self, job: Job, case: str) -> bool:
        """Whether timing this case gives a fair figure in reasonable time."""
        return True


@dataclass
class Minimpi(Mpi):
    settings: list[str] = field(default_factory=list)

    @property
    def abi(self) -> str:
        return "the standard ABI"

    def compiler(self, cxx: bool) -> Command:
        return Command([self.tool("minicxx" if cxx else "minicc")])

    def launcher(self, job: Job) -> Command:
        words = [self.tool("minirun"), "-n", str(job.ranks)]
        words += job.host_options or ["--transport", job.transport]
        return Command(words + [word for setting in self.settings for word in ("--set", setting)])


class Ucc(Minimpi):
    """UCC's collectives, through a minimpi that was built with it."""

    def launcher(self, job: Job) -> Command:
        words = [*super().launcher(job).words, "--set", "coll.backend=ucc"]
        transports = "tcp,self" if job.tcp else "sm,self"
        return Command(words, {"UCX_TLS": transports, "UCX_NET_DEVICES": "lo"})

    def competes(self, job: Job, case: str) -> bool:
        return case.startswith("collective/") and not job.hosts


class OpenMpi(Mpi):
    def launcher(self, job: Job) -> Command:
        words = [self.tool("mpiexec"), "-n", str(job.ranks), "--allow-run-as-root"]
        parameters = {"pml": "ob1", "btl": "self,tcp" if job.tcp else "self,vader"}
        if job.tcp:
            parameters["btl_tcp_if_include"] = "lo"
        if job.hosts:
            words += job.host_options
            parameters |= {"btl": "self,vader,tcp", "btl_tcp_if_exclude": "lo,docker0"}
            parameters["oob_tcp_if_exclude"] = "lo,docker0"
        if job.oversubscribed:
            words.append("--oversubscribe")
            parameters["mpi_yield_when_idle"] = "1"
        return Command(words, {f"OMPI_MCA_{key}": value for key, value in parameters.items()})

    def competes(self, job: Job, case: str) -> bool:
        # Told to use TCP, it still maps allocated windows. Debian's build makes no others then.
        if job.tcp and case.startswith("rma/"):
            return case.startswith("rma/created") and self.prefix != Path("/usr")
        # It maps a file's shared pointer too.
        return not (job.tcp and case.startswith("io/") and "/shared-" in case)


class Mpich(Mpi):
    """Also MVAPICH, which is built on it."""

    def launcher(self, job: Job) -> Command:
        words = [self.tool("mpiexec"), "-n", str(job.ranks), "-iface", "lo"]
        if not job.oversubscribed:
            words += ["-bind-to", "core"]
        environment = {"UCX_TLS": "self,sm"}
        if job.tcp:
            # libfabric's TCP is up to four times as fast as UCX's.
            environment = {"MPIR_CVAR_NOLOCAL": "1", "MPIR_CVAR_CH4_NETMOD": "ofi"} | LIBFABRIC_TCP
        return Command(words, environment)

    def competes(self, job: Job, case: str) -> bool:
        # Its ranks never yield, so each step of a collective would cost a whole time slice.
        return not job.oversubscribed


@dataclass
class Intel(Mpi):
    """Its runtime package has no header, but it keeps MPICH's ABI."""

    headers: Path

    @property
    def abi(self) -> str:
        return str(self.headers.parent)

    def compiler(self, cxx: bool) -> Command:
        return Command(["c++" if cxx else "cc", f"-I{self.headers}"])

    def fortran_compiler(self) -> Command:
        libraries = [f"-L{self.prefix}/lib", "-Wl,--no-as-needed", "-lmpifort"]
        return Command(["gfortran", f"-I{self.headers}", *libraries])

    def link_flags(self) -> list[str]:
        return [f"-L{self.prefix}/lib", "-lmpi", *super().link_flags()]

    def launcher(self, job: Job) -> Command:
        environment = {"I_MPI_ROOT": str(self.prefix), "I_MPI_FABRICS": "shm"}
        if job.tcp:
            environment |= {"I_MPI_FABRICS": "ofi"} | LIBFABRIC_TCP
            environment["FI_PROVIDER_PATH"] = str(self.prefix / "lib")
        if job.oversubscribed:
            environment |= {"I_MPI_THREAD_YIELD": "2", "I_MPI_SPIN_COUNT": "1"}
        words = [self.tool("mpiexec.hydra"), "-n", str(job.ranks), "-iface", "lo"]
        return Command(words, environment)

    def competes(self, job: Job, case: str) -> bool:
        # Its collectives use shared memory even when it is told to use TCP.
        return not job.tcp or case.startswith(WITHOUT_COLLECTIVES)


@dataclass
class UnderMinirun(Mpi):
    """Builds with another MPI, and runs that program on minimpi."""

    builder: Mpi
    minimpi: Minimpi

    def compiler(self, cxx: bool) -> Command:
        return self.builder.compiler(cxx)

    def fortran_compiler(self) -> Command:
        return self.builder.fortran_compiler()

    def link_flags(self) -> list[str]:
        return self.builder.link_flags()

    def launcher(self, job: Job) -> Command:
        return self.minimpi.launcher(job)


def parse_peers(specifications: list[str]) -> list[Mpi]:
    """Reads NAME=PREFIX words. A name starts with its kind, as in openmpi5.

    The prefix of another minimpi may be followed by settings: minimpi-b=build,KEY=VALUE.
    """
    prefixes: dict[str, Path] = {}
    settings: dict[str, list[str]] = {}
    for specification in specifications:
        if not re.fullmatch(r"(openmpi|mpich|mvapich|intel|ucc|minimpi-)[\w.-]*=.+", specification):
            raise BenchError(
                f"peer '{specification}' is not NAME=PREFIX with a name that starts with "
                "openmpi, mpich, mvapich, intel, ucc or minimpi-"
            )
        name, _, path = specification.partition("=")
        if name.startswith("minimpi-"):
            path, *settings[name] = path.split(",")
        prefixes[name] = Path(path).expanduser().absolute()

    def make(name: str, prefix: Path) -> Mpi:
        if name.startswith("openmpi"):
            return OpenMpi(name, prefix)
        if name.startswith("minimpi-"):
            return Minimpi(name, prefix, settings[name])
        if name.startswith("ucc"):
            return Ucc(name, prefix)
        if not name.startswith("intel"):
            return Mpich(name, prefix)
        lenders = [prefix, *(path for peer, path in prefixes.items() if peer.startswith("mpich"))]
        for lender in lenders:
            if (lender / "include/mpi.h").exists():
                return Intel(name, prefix, lender / "include")
        raise BenchError(f"{name} has no mpi.h: name an mpich peer too, to lend its own")

    return [make(name, prefix) for name, prefix in prefixes.items()]
