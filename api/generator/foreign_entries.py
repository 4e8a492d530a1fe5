"""Writes the C++ functions that a program with a foreign ABI calls. Each converts its arguments
with the helpers in api/foreign, and makes the call of the standard ABI."""

from description import Call, Direction, Parameter
from fortran_calls import has_ierror
from fortran_entries import Entry
from notes import Kind

# How the most common families become standard.
QUICK_CONVERSIONS = {
    "rank": "to_standard_rank",
    "tag": "convert_tag",
    "displacement": "to_standard_displacement",
    "split_type": "",  # split_by_type() does it
}

# Of the classes that convert arrays of handles, and statuses.
PREFIXES = {Direction.IN: "", Direction.OUT: "New", Direction.INOUT: "Updated"}

SERVED_BY = {
    # Both ABIs let it have the markers MPI_LB and MPI_UB, which only the older call knows.
    "MPI_Type_create_struct": "MPI_Type_struct",
    "MPI_Comm_split_type": "split_by_type",
}


class FortranEntry(Entry):
    """A foreign ABI's Fortran procedure: as the standard one's, with more to convert."""

    def __init__(self, call: Call, f08: bool = False) -> None:
        super().__init__(call, f08)
        self.convert_results()

    def c_type(self, parameter: Parameter) -> str:
        if parameter.kind == Kind.STATUS:
            return "ForeignStatus"
        return super().c_type(parameter).replace("CFI_cdesc_t", "OwnDescriptor")

    def handle_type(self, handle: str) -> str:
        return "int"

    def read(self, name: str) -> str:
        """An argument that C takes by value, before it is converted."""
        return f"*{name}"

    def sentinel_checked(self, parameter: Parameter) -> str:
        """An array or a status, or null if the program has the call ignore it."""
        return super().argument(parameter)

    def convert_results(self) -> None:
        steps = []
        for parameter in self.call.parameters:
            name, family = parameter.name, parameter.family
            if parameter.kind == Kind.ERROR_CODES:  # only a failure has any to convert
                several = self.call.has("count")
                count = f"sum_of(array_of_maxprocs, {self.read('count')})" if several else ""
                self.after.append(
                    f"if (code != MPI_SUCCESS) convert_results(Family::error, "
                    f"{self.sentinel_checked(parameter)}, "
                    f"{self.at_root(count or self.read('maxprocs'))});"
                )
            elif family and parameter.direction != Direction.IN:
                steps.append(f"convert_results(Family::{family}, {name}, {self.length(parameter)})")
            elif name == "array_of_integers":
                steps.append(f"convert_contents({self.value('datatype')}, {name})")
            elif parameter.kind == Kind.CALLBACK and not self.call.having(Kind.STATE):
                steps += self.set_caller(parameter)
        self.after += [f"if (code == MPI_SUCCESS) {step};" for step in steps]

    def set_caller(self, callback: Parameter) -> list[str]:
        if self.call.has("op"):
            caller = f"call_reduction<{self.handle_type('MPI_Datatype')}>"
            return [f"minimpi_set_op_caller(to_handle<MPI_Op>(*op), {caller})"]
        if self.call.has("errhandler"):
            owner = callback.type.removesuffix("_errhandler_function")
            caller = f"call_errhandler<{self.handle_type(owner)}>"
            made = "to_handle<MPI_Errhandler>(*errhandler)"
            return [f"minimpi_set_errhandler_caller({made}, {caller})"]
        return []  # MPI_T's, which have no handle of another kind

    def handle(self, parameter: Parameter) -> str:
        name = parameter.name
        if parameter.by_value:
            return f"to_handle<{parameter.type}>({self.read(name)})"
        kind = f"<{parameter.type}, {self.handle_type(parameter.type)}>"
        if not parameter.is_array:
            is_new = parameter.direction == Direction.OUT
            return f"{'New' if is_new else 'Updated'}Handle{kind}({name})"
        if parameter.length is None:
            raise ValueError(f"notes.py gives no length for {name} of {self.call.name}")
        return f"{PREFIXES[parameter.direction]}Handles{kind}({name}, {self.length(parameter)})"

    def status(self, parameter: Parameter) -> str:
        status = self.sentinel_checked(parameter)
        if parameter.is_array:
            return f"NewStatuses({status}, {self.length(parameter)})"
        if self.call.name == "MPI_Status_get_error":
            return f"StatusWithError({status})"
        return f"{PREFIXES[parameter.direction]}Status({status})"

    def constant(self, parameter: Parameter) -> str:
        name, family = parameter.name, parameter.family
        if parameter.is_array:
            return f"Constants(Family::{family}, {name}, {self.length(parameter)})"
        if family in QUICK_CONVERSIONS:
            return f"{QUICK_CONVERSIONS[family]}({self.read(name)})"
        return f"to_standard(Family::{family}, {self.read(name)})"

    def plain_argument(self, parameter: Parameter) -> str:
        """One that has no handle, status or constant to convert."""
        return super().argument(parameter)

    def argument(self, parameter: Parameter) -> str:
        is_result = parameter.direction != Direction.IN
        if parameter.name in self.converted:
            return self.converted[parameter.name]
        if parameter.kind == Kind.STATUS:
            return self.status(parameter)
        if parameter.family and not is_result:
            return self.constant(parameter)
        plain = self.plain_argument(parameter)
        if parameter.kind == Kind.ATTRIBUTE and is_result:
            return f"AttributeValue({plain}, {self.argument(self.call.parameters[1])})"
        if parameter.kind == Kind.STRING and is_result and "MPI_MAX" in (parameter.length or ""):
            length = ", resultlen" if self.call.has("resultlen") else ""
            return f"TextResult({plain}, value::of_{parameter.length}{length})"
        return plain

    def result_type(self) -> str:
        return "void" if self.call.result == "int" else self.call.result

    def finish(self) -> str:
        return "set_error(ierror, code);" if has_ierror(self.call) else ""

    def define(self, symbol: str, attributes: str = "") -> str:
        call = self.call
        callee = SERVED_BY.get(call.name, call.name)
        invocation = f"{callee}({', '.join(map(self.argument, call.parameters))});"
        if call.result != "int":
            body = [f"return {invocation}"]
        elif finish := self.finish():
            body = [f"const int code = {invocation}", *self.after, finish]
        else:
            body = [invocation]
        heading = f"MINIMPI_FOREIGN {attributes}{self.result_type()} {symbol}"
        heading += f"({self.signature()}) {{\n"
        return heading + "".join(f"  {line}\n" for line in self.before + body) + "}\n"


class CEntry(FortranEntry):
    """A foreign ABI's C function."""

    def __init__(self, call: Call, handles: list[str]) -> None:
        self.handles = handles  # without MPI_T's, which are plain pointers in every ABI
        super().__init__(call)
        if call.having(Kind.DETACHED):
            self.after.append("if (code == MPI_SUCCESS) convert_detached(buffer_addr);")

    def handle_type(self, handle: str) -> str:
        return f"CHandle<{handle}>"

    def read(self, name: str) -> str:
        return name

    def sentinel_checked(self, parameter: Parameter) -> str:
        name = parameter.name
        return f"unless_ignored({name})" if parameter.kind == Kind.STATUS else name

    def declare(self, parameter: Parameter) -> str:
        if parameter.type in self.handles:
            return parameter.declaration.replace(parameter.type, self.handle_type(parameter.type))
        return parameter.declaration.replace("MPI_Status", "ForeignStatus")

    def signature(self) -> str:
        return ", ".join(map(self.declare, self.call.parameters))

    def convert_callbacks(self) -> None:
        super().convert_callbacks()
        self.before[-1] = self.before[-1].replace("adapt_callbacks", "adapt_c_callbacks")

    def value(self, name: str) -> str:
        if name == "num_elements":
            return "(num_elements != nullptr ? *num_elements : 0)"
        return super().value(name)

    def plain_argument(self, parameter: Parameter) -> str:
        name = parameter.name
        if parameter.type in self.handles:
            return self.handle(parameter)
        if parameter.type == "MPI_T_pvar_handle" and parameter.by_value:
            return f"to_pvar_handle({name})"
        if parameter.kind == Kind.WEIGHTS:
            return f"to_c_weights({name})"
        may_be_special = name in ("sendbuf", "recvbuf", "buffer") and parameter.kind == Kind.BUFFER
        return f"to_buffer({name})" if may_be_special else name

    def result_type(self) -> str:
        return self.call.result

    def finish(self) -> str:
        return "return to_foreign_error(code);"


def define_integer_conversion(call: Call, symbol: str) -> str:
    """MPI_Comm_toint, MPI_Comm_fromint and their like."""
    to_integer = call.result == "int"
    handle = call.parameters[0].type if to_integer else call.result
    given, result = (f"CHandle<{handle}>", "int") if to_integer else ("int", f"CHandle<{handle}>")
    return (
        f"MINIMPI_FOREIGN {result} {symbol}({given} handle) {{\n"
        f"  return convert_handle<{result}, {handle}>(handle);\n}}\n"
    )
