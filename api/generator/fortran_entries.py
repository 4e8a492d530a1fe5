"""Writes the C++ functions that Fortran programs call. Each converts its arguments with the
helpers in api/fortran, and makes the C call."""

from description import Call, Direction, Interface, Parameter
from fortran_calls import (
    RENAMED,
    TEXTS,
    arguments_of,
    attribute_type,
    f08_calls,
    f08_name,
    f77_calls,
    has_ierror,
    is_bind_c,
)
from notes import Kind

# Leading blanks count in these. The standard has them stripped from all other strings.
VERBATIM_TEXTS = ("comm_name", "type_name", "win_name", "string")

# How an argument becomes C's, where its kind alone decides.
CONVERSIONS = {
    Kind.STATUS: "to_status({0})",
    Kind.BUFFER: "to_address({0})",
    Kind.WEIGHTS: "to_weights({0})",
    Kind.ERROR_CODES: "to_error_codes({0})",
    Kind.STRING_SIZE: "StringSize({0})",
    Kind.STRINGS: "Strings({0}, {0}_length, {1})",
    Kind.ARGV: "Argvs({0}, {0}_length, {1}).first()",
    Kind.ARGVS: "Argvs({0}, {0}_length, {1})",
    Kind.C_ONLY: "{{}}",
}


class Entry:
    """One function. `f08` chooses the conventions of mpi_f08 where they differ."""

    def __init__(self, call: Call, f08: bool) -> None:
        self.call = call
        self.f08 = f08
        self.has_descriptors = f08 and bool(call.having(Kind.BUFFER))
        self.before: list[str] = []
        self.after: list[str] = []
        self.converted: dict[str, str] = {}  # what the statements in `before` have converted
        if self.has_descriptors:
            self.convert_descriptors()
        if call.having(Kind.STATE):
            self.convert_callbacks()

    def c_type(self, parameter: Parameter) -> str:
        if self.has_descriptors and parameter.kind == Kind.BUFFER:
            return "const CFI_cdesc_t" if is_bind_c(self.call) else "const OwnDescriptor"
        if parameter.kind in (Kind.ATTRIBUTE, Kind.STATE):
            return attribute_type(self.call)
        return "int" if parameter.kind == Kind.HANDLE else parameter.type

    def signature(self) -> str:
        declared = [f"{self.c_type(p)}* {p.name}" for p in arguments_of(self.call)]
        declared += ["int* ierror"] if has_ierror(self.call) else []
        declared += [f"std::size_t {p.name}_length" for p in self.call.having(*TEXTS)]
        return ", ".join(declared)

    def length(self, parameter: Parameter) -> str:
        length = parameter.length or "1"
        if length in ("peers", "sources", "destinations"):
            length = f"count_{length}({self.value('comm')})"
        elif self.call.has(length):
            length = self.value(length)
        if parameter.name == "sendtypes":
            address = "to_address(sendbuf->base_addr)" if self.has_descriptors else ""
            return f"{address or self.value('sendbuf')} == MPI_IN_PLACE ? 0 : {length}"
        return self.at_root(length) if parameter.root_only else length

    def at_root(self, length: str) -> str:
        return f"is_root({self.value('root')}, {self.value('comm')}) ? {length} : 0"

    def value(self, name: str) -> str:
        """The argument of this name, as the C call gets it."""
        parameter = next(each for each in self.call.parameters if each.name == name)
        return self.argument(parameter) if parameter.direction == Direction.IN else f"*{name}"

    def convert_descriptors(self) -> None:
        for buffer in self.call.having(Kind.BUFFER):
            section = f"{buffer.name}_section"
            written = "false" if buffer.direction == Direction.IN else "true"
            traits = f"Use::{self.call.use_of(buffer).name.lower()}, {written}"
            self.converted[buffer.name] = f"{section}.address()"
            shape = ""
            if covering := self.call.shape_of(buffer):
                count, datatype = covering
                shape = f", *{count.name}, to_handle<MPI_Datatype>(*{datatype.name})"
                if not self.call.is_reduction:
                    traits += ", true"
                    self.converted[count.name] = f"{section}.count()"
                    self.converted[datatype.name] = f"{section}.type()"
            self.before.append(f"Section {section}(*{buffer.name}, {{{traits}}}{shape});")
            request = ", request" if self.call.has("request") else ""
            self.after.append(f"{section}.finish(code{request});")

    def convert_callbacks(self) -> None:
        names = [p.name for p in self.call.having(Kind.CALLBACK, Kind.STATE)]
        self.before.append(f"const auto callbacks = adapt_callbacks({', '.join(names)});")
        for position, name in enumerate(names):
            self.converted[name] = f"std::get<{position}>(callbacks)"

    def handle(self, parameter: Parameter) -> str:
        kind, name = f"<{parameter.type}>", parameter.name
        if parameter.is_array:
            if parameter.length is None:
                raise ValueError(f"notes.py gives no length for {name} of {self.call.name}")
            return f"Handles{kind}({name}, {self.length(parameter)})"
        if parameter.by_value:
            return f"to_handle{kind}(*{name})"
        return f"{'New' if parameter.direction == Direction.OUT else 'Updated'}Handle{kind}({name})"

    def string(self, parameter: Parameter) -> str:
        name = parameter.name
        if parameter.direction == Direction.IN:
            blanks = ", Blanks::keep_leading" if name in VERBATIM_TEXTS else ""
            return f"String({name}, {name}_length{blanks})"
        if parameter.length is None:
            raise ValueError(f"notes.py gives no length for {name} of {self.call.name}")
        flag = ", flag" if self.call.has("flag") else ""
        return f"StringResult({name}, {name}_length, {self.length(parameter)}{flag})"

    def argument(self, parameter: Parameter) -> str:
        name = parameter.name
        if name in self.converted:
            return self.converted[name]
        match parameter.kind:
            case kind if kind in CONVERSIONS:
                return CONVERSIONS[kind].format(name, self.length(parameter))
            case Kind.HANDLE:
                return self.handle(parameter)
            case Kind.STRING:
                return self.string(parameter)
            case Kind.INDEX:
                count = f", {parameter.length}" if parameter.is_array else ""
                return f"{'Indices' if count else 'Index'}({name}{count})"
            case Kind.DETACHED:
                return f"DetachedBuffer({name if self.f08 else 'nullptr'})"
            case Kind.ATTRIBUTE if parameter.direction == Direction.IN:
                return f"to_attribute(*{name})"
            case Kind.ATTRIBUTE:
                return f"AttributeResult({name}, {self.argument(self.call.parameters[1])}, flag)"
        if parameter.row:
            return f"reinterpret_cast<int(*)[{parameter.row}]>({name})"
        return f"*{name}" if parameter.by_value else name

    def define(self, symbol: str) -> str:
        """The entry and its twin, which calls C's twin so that no profiler sees it."""
        result = "void" if self.call.result == "int" else self.call.result
        arguments = ", ".join(map(self.argument, self.call.parameters))
        text = ""
        for prefix in ("", "p"):
            invocation = f"{prefix.upper()}{self.call.name}({arguments});"
            if has_ierror(self.call):
                body = [f"const int code = {invocation}", *self.after, "set_error(ierror, code);"]
            else:
                body = [invocation if result == "void" else f"return {invocation}"]
            text += f"MINIMPI_FORTRAN {result} {prefix}{symbol}({self.signature()}) {{\n"
            text += "".join(f"  {line}\n" for line in self.before + body) + "}\n"
        return text


def alias(symbol: str, target: str) -> str:
    return "".join(f"MINIMPI_FORTRAN_ALIAS({p}{symbol}, {p}{target})\n" for p in ("", "p"))


def write_entries(interface: Interface) -> str:
    def symbol(name: str, bind_c: bool = False) -> str:
        return name.lower() + ("" if bind_c else "_")

    parts = []
    for call in f77_calls(interface):
        parts.append(Entry(call, f08=False).define(symbol(call.name)))
        if call.having(Kind.POINTER):
            parts.append(alias(symbol(f"{call.name}_cptr"), symbol(call.name)))
    parts += [alias(symbol(old), symbol(new)) for old, new in RENAMED.items()]
    for call in f08_calls(interface):
        if call.name != call.plain_name or call.having(Kind.BUFFER, Kind.DETACHED):
            parts.append(Entry(call, f08=True).define(symbol(f08_name(call), is_bind_c(call))))
        else:  # a handle type holds just the integer, so the older entry serves
            parts.append(alias(symbol(f08_name(call)), symbol(call.name)))
    headers = ("arguments", "callbacks", "section", "strings")
    includes = "".join(f'#include "api/fortran/{header}.hpp"\n' for header in headers)
    return f"{includes}\nnamespace minimpi::fortran {{\n\n" + "\n".join(parts) + "\n}\n"
