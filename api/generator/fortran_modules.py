"""Writes mpif.h, and the declarations that the modules in api/fortran/modules include."""

import textwrap
from collections import defaultdict
from string import ascii_lowercase

from description import Call, Direction, Interface, Parameter
from fortran_calls import (
    TEXTS,
    arguments_of,
    attribute_type,
    f08_calls,
    f08_name,
    f77_calls,
    generic_name,
    has_ierror,
    is_bind_c,
)
from fortran_constants import write_constants
from notes import Kind, Use

NUMBERS = {
    "int": "integer",
    "MPI_Aint": "integer(MPI_ADDRESS_KIND)",
    "MPI_Count": "integer(MPI_COUNT_KIND)",
    "MPI_Offset": "integer(MPI_OFFSET_KIND)",
    "double": "real(selected_real_kind(15))",  # which -fdefault-real-8 leaves alone
}


def unchecked(names: str) -> list[str]:
    """Lets the arguments have any type and rank: for GNU, for Intel, and for LLVM and NVIDIA."""
    directives = ("!GCC$ ATTRIBUTES NO_ARG_CHECK ::", "!DEC$ ATTRIBUTES NO_ARG_CHECK ::")
    return [f"{directive} {names}" for directive in (*directives, "!DIR$ IGNORE_TKR")]


def type_of(call: Call, parameter: Parameter, f08: bool) -> str:
    match parameter.kind:
        case Kind.HANDLE | Kind.STATUS:
            return f"type({parameter.type})" if f08 else "integer"
        case Kind.LOGICAL | Kind.BOOLEAN_BYTES:
            return "logical"
        case Kind.ATTRIBUTE | Kind.STATE:
            return NUMBERS[attribute_type(call)]
        case Kind.POINTER:
            return "type(c_ptr)" if f08 or call.name.endswith("_cptr") else NUMBERS["MPI_Aint"]
        case Kind.DETACHED:
            return "type(c_ptr)" if f08 else "type(*)"
        case Kind.BUFFER:
            return "type(*)"
        case Kind.CALLBACK:
            return f"procedure({parameter.type})" if f08 else "external"
        case kind if kind in TEXTS:
            return "character(*)"
    return NUMBERS[parameter.type]


def dimensions_of(parameter: Parameter, f08: bool) -> str:
    if parameter.kind == Kind.BUFFER or (parameter.kind == Kind.DETACHED and not f08):
        return "(..)" if f08 else "(*)"
    extents = [parameter.row] if parameter.row else []
    extents += ["MPI_STATUS_SIZE"] if parameter.kind == Kind.STATUS and not f08 else []
    extents += ["count"] if parameter.kind == Kind.ARGVS else []
    extents += ["*"] if parameter.is_array else []
    return f"({', '.join(extents)})" if extents else ""


def f08_attributes(call: Call, parameter: Parameter) -> str:
    kind, direction = parameter.kind, parameter.direction
    # A result that may be a sentinel, or that the call may leave as it is, has no intent.
    optional_results = (Kind.BUFFER, Kind.STATUS, Kind.WEIGHTS, Kind.ERROR_CODES)
    has_intent = kind != Kind.CALLBACK and (
        direction == Direction.IN or kind not in optional_results
    )
    if kind == Kind.BUFFER:
        outlives_call = call.use_of(parameter) != Use.CALL
    else:
        outlives_call = parameter.is_array and call.has("request") and call.has("comm")
    intent = f", intent({direction.value})" if has_intent else ""
    return intent + (", asynchronous" if outlives_call else "")


def procedure(call: Call, name: str, declarations: list[str], suffix: str = "") -> list[str]:
    names = [p.name for p in arguments_of(call)] + (["ierror"] if has_ierror(call) else [])
    word = "subroutine" if call.result in ("int", "void") else "function"
    if word == "function":
        declarations = [*declarations, f"{NUMBERS[call.result]} :: {name}"]
    heading = " &\n    ".join(textwrap.wrap(f"{word} {name}({', '.join(names)}){suffix}", 96))
    body = [line if line[0] == "!" else f"  {line}" for line in ["import", *declarations]]
    return [heading, *body, f"end {word}"]


def interface_body(call: Call, name: str, f08: bool) -> list[str]:
    declarations = []
    for parameter in arguments_of(call):
        type_name = type_of(call, parameter, f08)
        attributes = f08_attributes(call, parameter) if f08 else ""
        dimensions = dimensions_of(parameter, f08)
        declarations.append(f"{type_name}{attributes} :: {parameter.name}{dimensions}")
        if type_name == "type(*)" and not f08:
            declarations += unchecked(parameter.name)
    if has_ierror(call):
        declarations.append(f"integer{', optional, intent(out)' if f08 else ''} :: ierror")
    return procedure(call, name, declarations, " bind(C)" if f08 and is_bind_c(call) else "")


def callback_body(callback: Call) -> list[str]:
    declarations = []
    for parameter in callback.parameters:
        is_buffer = parameter.kind == Kind.BUFFER
        type_name = "type(c_ptr), value" if is_buffer else type_of(callback, parameter, f08=True)
        declarations.append(f"{type_name} :: {parameter.name}")
    declarations += ["integer :: ierror"] if has_ierror(callback) else []
    return procedure(callback, callback.name, declarations)


def write_handle_types(interface: Interface) -> tuple[list[str], list[str]]:
    """The declarations, and the functions that compare handles."""
    types, functions = [], []
    for handle in interface.handles:
        types += [f"type, bind(C) :: {handle}", "  integer :: MPI_VAL", "end type"]
        for operator, word in (("==", "equal"), ("/=", "differ")):
            name = f"{handle.removeprefix('MPI_').lower()}s_{word}"
            types += [f"private {name}", f"interface operator({operator})"]
            types += [f"  module procedure {name}", "end interface"]
            functions += [
                f"elemental logical function {name}(a, b)",
                f"  type({handle}), intent(in) :: a, b",
                f"  {name} = a%MPI_VAL {operator} b%MPI_VAL",
                "end function",
            ]
    return types, functions


def write_mpi(interface: Interface) -> list[str]:
    lines = write_constants(interface, f08=False)
    for call in f77_calls(interface):
        for name in (call.name, f"P{call.name}"):
            forms = [call]
            if call.having(Kind.POINTER):
                forms.append(Call(f"{call.name}_cptr", call.result, call.parameters))
            lines.append(f"interface {name}" if len(forms) > 1 else "interface")
            for form in forms:
                lines += interface_body(form, name + form.name.removeprefix(call.name), f08=False)
            lines.append("end interface")
    return lines


def write_mpi_f08(interface: Interface) -> list[str]:
    calls = f08_calls(interface)
    used = {parameter.type for call in calls for parameter in call.having(Kind.CALLBACK)}
    constants = write_constants(interface, f08=True)
    # The callbacks' interfaces need the kinds, and the predefined callbacks need the interfaces.
    lines = [line for line in constants if not line.startswith("procedure")]
    lines.append("abstract interface")
    for callback in interface.callbacks:
        lines += callback_body(callback) if callback.name in used else []
    lines.append("end interface")
    lines += [line for line in constants if line.startswith("procedure")]
    for call in calls:
        for prefix in ("", "P"):
            body = interface_body(call, prefix + f08_name(call), f08=True)
            lines += [f"interface {prefix}{generic_name(call)}", *body, "end interface"]
    return lines


def write_lenient_interfaces(interface: Interface) -> list[str]:
    """gfortran refuses a file whose calls of one procedure differ in type or rank. So each call
    that takes a buffer, an array, a request or a status gets an interface that accepts anything
    but the wrong number of arguments. Calls share these, since each routine must parse them."""
    sharing: dict[str, list[str]] = defaultdict(list)
    for call in f77_calls(interface):
        arguments = arguments_of(call)
        varied = (Kind.BUFFER, Kind.POINTER, Kind.DETACHED, Kind.ATTRIBUTE, Kind.STATUS)
        has_array = any(p.is_array and p.kind not in TEXTS for p in arguments)
        if call.having(*varied) or has_array or call.has("request"):
            shape = "".join("s" if p.kind in TEXTS else "a" for p in arguments) + "a"
            sharing[shape] += [call.name, f"P{call.name}"]
    sharing["aaa"] += ["MPI_Address", "PMPI_Address"]
    sharing["a"] += ["MPI_F_sync_reg"]
    lines = ["abstract interface"]
    for shape in sharing:
        names = ascii_lowercase[: len(shape)]
        texts = [name for name, letter in zip(names, shape, strict=True) if letter == "s"]
        others = ",".join(name for name in names if name not in texts)
        lines += [f"subroutine minimpi_{shape}({','.join(names)})"]
        lines += [f"character(*) {name}(*)" for name in texts]
        lines += [f"integer, dimension(*) :: {others}", *unchecked(others)]
        lines += ["end subroutine"]
    lines.append("end interface")
    for shape, calls in sharing.items():
        lines += [f"procedure(minimpi_{shape}) {name}" for name in calls]
    return lines


def write_mpif_h(interface: Interface, with_interfaces: bool) -> list[str]:
    lines = [
        "! This kind is 0, and refused, unless default integers have 4 bytes.",
        "integer(kind(0)*(32/bit_size(0))) minimpi_needs_4_byte_integers",
        "parameter (minimpi_needs_4_byte_integers = 4)",
        *write_constants(interface, f08=False),
    ]
    for call in f77_calls(interface):
        for name in (call.name, f"P{call.name}") if call.result != "int" else ():
            lines += [f"{NUMBERS[call.result]} {name}", f"external {name}"]
    lines += write_lenient_interfaces(interface) if with_interfaces else []
    lines = [line if line[0] == "!" else f"      {line}" for line in lines]
    if too_long := [line for line in lines if len(line) > 72]:
        raise ValueError(f"this line does not fit fixed source form: {too_long[0]}")
    return lines
