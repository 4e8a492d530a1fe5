"""Which of MPI's calls each Fortran interface has, and under which names."""

from dataclasses import replace

from description import Call, Direction, Interface, Parameter
from notes import Kind, Use

TEXTS = (Kind.STRING, Kind.STRINGS, Kind.ARGV, Kind.ARGVS)
DEPRECATED_ATTRIBUTE_CALLS = ("MPI_Attr_", "MPI_Keyval_")
# Fortran cannot tell these from their plain forms, since only their callbacks differ.
CALLED_WITH_SUFFIX = ("MPI_Op_create_c", "MPI_Register_datarep_c")
# MPI 3.0 removed these names, but not what the calls do.
RENAMED = {
    "MPI_Errhandler_create": "MPI_Comm_create_errhandler",
    "MPI_Errhandler_get": "MPI_Comm_get_errhandler",
    "MPI_Errhandler_set": "MPI_Comm_set_errhandler",
}


def is_c_only(name: str) -> bool:
    return name.startswith("MPI_T_") or name.endswith(("_toint", "_fromint"))


def arguments_of(call: Call) -> list[Parameter]:
    return [parameter for parameter in call.parameters if parameter.kind != Kind.C_ONLY]


def has_ierror(call: Call) -> bool:
    return call.result == "int" and call.name != "MPI_Pcontrol"


def attribute_type(call: Call) -> str:
    """Attributes and extra states were default integers in MPI 1."""
    return "int" if call.name.startswith(DEPRECATED_ATTRIBUTE_CALLS) else "MPI_Aint"


def f77_calls(interface: Interface) -> list[Call]:
    """Those of mpif.h and of `use mpi`, which have no large counts."""
    return [c for c in interface.calls if not is_c_only(c.name) and c.name == c.plain_name]


def f08_calls(interface: Interface) -> list[Call]:
    def signature(call: Call) -> list[Parameter]:
        return [replace(p, type=p.type.replace("MPI_Count", "MPI_Aint")) for p in call.parameters]

    # Addresses and counts are integers of one kind, so some large-count forms add nothing.
    plain = {call.name: signature(call) for call in f77_calls(interface)}
    return [
        call
        for call in interface.calls
        if call.plain_name in plain
        and not call.name.startswith(DEPRECATED_ATTRIBUTE_CALLS)
        and (call.name in plain or signature(call) != plain[call.plain_name])
    ]


def generic_name(call: Call) -> str:
    return call.name if call.name in CALLED_WITH_SUFFIX else call.plain_name


def f08_name(call: Call) -> str:
    """The specific procedure. With "ts", its buffers arrive as descriptors."""
    return call.name + ("_f08ts" if call.having(Kind.BUFFER) else "_f08")


def is_bind_c(call: Call) -> bool:
    """Whether the call must have the program's own memory, never a compiler's copy of it.
    api/fortran/descriptors.hpp explains why the other calls avoid bind(C)."""

    def copy_suffices(buffer: Parameter) -> bool:
        use = call.use_of(buffer)
        read_once = buffer.direction == Direction.IN and not call.plain_name.endswith("_init")
        return use == Use.CALL or (use == Use.REQUEST and read_once)

    return not all(map(copy_suffices, call.having(Kind.BUFFER)))
