"""Writes MPI's constants in Fortran. The lines suit fixed and free source form alike."""

from description import Constant, Interface

# Fortran has no null pointer, so each special address is a variable that the library recognises.
# api/fortran/sentinels.cpp defines their common blocks.
SENTINELS = {
    "MPI_BOTTOM": "integer {}",
    "MPI_IN_PLACE": "integer {}",
    "MPI_BUFFER_AUTOMATIC": "integer {}",
    "MPI_STATUS_IGNORE": "integer {}(MPI_STATUS_SIZE)",
    "MPI_STATUSES_IGNORE": "integer {}(MPI_STATUS_SIZE, 1)",
    "MPI_ERRCODES_IGNORE": "integer {}(1)",
    "MPI_UNWEIGHTED": "integer {}(1)",
    "MPI_WEIGHTS_EMPTY": "integer {}(1)",
    "MPI_ARGV_NULL": "character {}(1)",
    "MPI_ARGVS_NULL": "character {}(1, 1)",
}
F08_SENTINELS = {
    "MPI_STATUS_IGNORE": "type(MPI_Status) {}",
    "MPI_STATUSES_IGNORE": "type(MPI_Status) {}(1)",
}

FORTRAN_ONLY = {
    "MPI_INTEGER_KIND": "selected_int_kind(9)",
    "MPI_ADDRESS_KIND": "selected_int_kind(18)",
    "MPI_COUNT_KIND": "selected_int_kind(18)",
    "MPI_OFFSET_KIND": "selected_int_kind(18)",
    "MPI_STATUS_SIZE": "8",
    "MPI_SOURCE": "1",
    "MPI_TAG": "2",
    "MPI_ERROR": "3",
    # MPI 3.0 removed these. Old programs compare with them, and no datatype has them.
    "MPI_COMBINER_HVECTOR_INTEGER": "-1",
    "MPI_COMBINER_HINDEXED_INTEGER": "-2",
    "MPI_COMBINER_STRUCT_INTEGER": "-3",
}


def parameter(type_name: str, name: str, value: str | int) -> list[str]:
    return [f"{type_name} {name}", f"parameter ({name} = {value})"]


def declare(constant: Constant, interface: Interface, f08: bool) -> list[str]:
    name, value = constant.name, constant.value
    if name.startswith(("MPI_T_", "MPI_F_", "MPI_F08_")):
        return []
    if name in SENTINELS:
        declaration = (SENTINELS | F08_SENTINELS if f08 else SENTINELS)[name]
        return [declaration.format(name), f"common /mini{name.lower()}/ {name}"]
    if "_function" in constant.type:
        if not f08:
            return [] if name.endswith("_C") else [f"external {name}"]
        is_deprecated = constant.type in ("MPI_Copy_function*", "MPI_Delete_function*")
        return [] if is_deprecated else [f"procedure({constant.type.rstrip('*')}) {name}"]
    if f08 and constant.type in interface.handles:
        return parameter(f"type({constant.type})", name, f"{constant.type}({value})")
    if constant.type == "MPI_Offset":
        return parameter("integer(MPI_OFFSET_KIND)", name, value)
    # Fortran's strings have no final NUL.
    return parameter("integer", name, value - 1 if name.startswith("MPI_MAX_") else value)


def write_constants(interface: Interface, f08: bool) -> list[str]:
    lines = []
    for name, value in FORTRAN_ONLY.items():
        lines += parameter("integer", name, value)
    for name in ("MPI_SUBARRAYS_SUPPORTED", "MPI_ASYNC_PROTECTS_NONBLOCKING"):
        lines += parameter("logical", name, ".true." if f08 else ".false.")
    for constant in interface.constants:
        lines += declare(constant, interface, f08)
    return lines
