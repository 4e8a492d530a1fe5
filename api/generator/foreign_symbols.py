"""The symbols of each foreign ABI that are not one of MPI's calls under its usual name.

Each function returns aliases: for a name that programs use, the function of ours that serves it.
"""

from description import Interface
from fortran_calls import RENAMED

Aliases = dict[str, str]

OWNERS = ("comm", "type", "win")
CALLBACKS = ("dup_fn", "null_copy_fn", "null_delete_fn")

RENAMED_IN_C = RENAMED | {
    "MPI_Address": "MPI_Get_address",
    "MPI_Type_hindexed": "MPI_Type_create_hindexed",
    "MPI_Type_hvector": "MPI_Type_create_hvector",
}

# Libraries such as PETSc name these, and call them only when asked to. A call is an error.
MPICH_EXTENSIONS = """
    Allreduce_enqueue Allreduce_enqueue_c Async_get_state Async_spawn Async_start Comm_get_stream
    Comm_create_errhandler_x Comm_test_threadcomm File_create_errhandler_x Grequest_class_allocate
    Grequest_class_create Grequest_start Info_set_hex Irecv_enqueue Irecv_enqueue_c Isend_enqueue
    Isend_enqueue_c Op_create_x Recv_enqueue Recv_enqueue_c Request_is_complete Send_enqueue
    Send_enqueue_c Session_create_errhandler_x Start_progress_thread Stop_progress_thread
    Stream_comm_create Stream_comm_create_multiplex Stream_create Stream_free Stream_irecv
    Stream_irecv_c Stream_isend Stream_isend_c Stream_progress Stream_recv Stream_recv_c Stream_send
    Stream_send_c Threadcomm_finish Threadcomm_free Threadcomm_init Threadcomm_start Type_iov
    Type_iov_len Wait_enqueue Waitall_enqueue Win_create_errhandler_x
"""
# Open MPI 4's mpi.h puts these names of the removed C++ bindings in every C++ program.
OPEN_MPI_CXX_BINDINGS = {
    "_ZN3MPI3Win4FreeEv": "MPI::Win::Free",
    "_ZN3MPI4CommC1Ev": "MPI::Comm",
    "_ZN3MPI4CommC2Ev": "MPI::Comm",
    "_ZN3MPI8Datatype4FreeEv": "MPI::Datatype::Free",
    "ompi_mpi_cxx_op_intercept": "MPI::Op",
    "ompi_op_set_cxx_callback": "MPI::Op",
}
MPICH_REFUSED = {f"MPIX_{name}": f"MPIX_{name}" for name in MPICH_EXTENSIONS.split()}
OPEN_MPI_REFUSED = OPEN_MPI_CXX_BINDINGS | {
    f"{p}MPI_Session_set_info": "MPI_Session_set_info" for p in ("", "P")
}

# The sizes of the types for which the modules have a form of MPI_Sizeof.
SIZES = {"character": 1, "logical": 4, "int8": 1, "int16": 2, "int32": 4, "int64": 8}
SIZES |= {f"real{bits}": bits // 8 for bits in (32, 64, 128)}
SIZES |= {f"complex{bits}": bits // 4 for bits in (32, 64, 128)}
MPICH_SIZES = {"ch": 1, "cx": 8, "d": 8, "i": 4, "l": 4, "r": 4, "ch1": 1, "l4": 4}
MPICH_SIZES |= {name: int(name.lstrip("ircx")) for name in ("i1", "i2", "i4", "i8", "r4", "r8")}
MPICH_SIZES |= {"cx8": 8, "cx16": 16}


def c_names(name: str, target: str) -> Aliases:
    return {name: target, f"P{name}": target}


def f77_names(name: str, target: str) -> Aliases:
    """Compilers differ in how many underscores they add."""
    return {f"{p}{name.lower()}{tail}": target for p in ("", "p") for tail in ("", "_", "__")}


def f08_names(name: str, target: str) -> Aliases:
    """The twin of mpi_send_f08_ is pmpi_send_f08_ in Open MPI, and pmpir_send_f08_ in MPICH."""
    return {f"{p}{name.lower().removeprefix('mpi')}_": target for p in ("mpi", "pmpi", "pmpir")}


def in_module(module: str, name: str) -> str:
    """gfortran's symbol."""
    return f"__{module}_MOD_{name}"


def handle_words(interface: Interface) -> list[str]:
    return [handle.removeprefix("MPI_").lower() for handle in interface.handles]


def common_aliases() -> Aliases:
    aliases: Aliases = {}
    for old, new in RENAMED_IN_C.items():
        aliases |= c_names(old, f"foreign_{new}")
    for old, new in RENAMED.items():
        aliases |= f77_names(old, f"foreign_{new.lower()}_")
    for way in ("c2f", "f2c", "c2f08", "f082c", "f2f08", "f082f"):
        aliases |= c_names(f"MPI_Status_{way}", "foreign_copy_status")
    for way in ("f2f08", "f082f"):
        aliases |= f77_names(f"mpi_status_{way}", "foreign_copy_fortran_status")
        aliases |= f08_names(f"mpi_status_{way}_f08", "foreign_copy_fortran_status")
    aliases |= f77_names("mpi_f_sync_reg", "foreign_f_sync_reg")
    for form in ("f08", "f08ts"):
        aliases |= f08_names(f"mpi_f_sync_reg_{form}", "foreign_f_sync_reg")
    callbacks = [f"mpi_{owner}_{callback}" for owner in OWNERS for callback in CALLBACKS]
    for name in (*callbacks, "mpi_conversion_fn_null", "mpi_conversion_fn_null_c"):
        aliases[in_module("mpi_f08_callbacks", name)] = f"{name}_"
    for maker in ("cuda", "hip", "rocm", "ze"):
        aliases[f"MPIX_Query_{maker}_support"] = "foreign_has_gpu_support"
    return aliases


def mpich_aliases(interface: Interface) -> Aliases:
    aliases = {
        "MPIR_Dup_fn": "foreign_dup_fn",
        "MPIX_GPU_query_support": "foreign_query_gpu_support",
    }
    for word in handle_words(interface):
        for short, outcome in (("eq", "equal"), ("neq", "differ")):
            names = [in_module("mpi_constants", f"{word}{short}")]
            for form in (short, f"f08_{short}_f", f"f_{short}_f08"):
                names.append(in_module("mpi_f08_types", f"mpi_{word}_{form}"))
            aliases |= dict.fromkeys(names, f"foreign_handles_{outcome}")
    for name, size in SIZES.items():
        name = name if name.isalpha() else f"x{name}"
        aliases[in_module("mpi_f08_types", f"mpi_sizeof_{name}")] = f"foreign_sizeof_{size}"
    for name, size in MPICH_SIZES.items():
        for form in (name, f"{name}v"):
            aliases[in_module("mpi_sizeofs", f"mpi_sizeof_{form}")] = f"foreign_sizeof_{size}"
    for way in ("f2f08", "f082f"):
        aliases[in_module("mpi_f08_types", f"mpi_status_{way}")] = "foreign_copy_fortran_status"
    # Version 4.0 has these under the names of a draft.
    for what in ("class", "code", "string"):
        aliases |= c_names(f"MPIX_Delete_error_{what}", f"foreign_MPI_Remove_error_{what}")
        aliases |= f08_names(f"mpi_delete_error_{what}_f08", f"foreign_mpi_remove_error_{what}_")
    return aliases


def open_mpi_aliases(interface: Interface) -> Aliases:
    aliases: Aliases = {}
    for prefix in ("", *(f"{owner}_" for owner in OWNERS)):
        for callback in CALLBACKS:
            aliases[f"OMPI_C_MPI_{prefix}{callback}".upper()] = f"foreign_{callback}"
    for word in handle_words(interface):
        for short, outcome in (("eq", "equal"), ("ne", "differ")):
            for module in ("mpi_f08_types", "mpi_types"):  # of versions 4 and 5
                aliases[in_module(module, f"ompi_{word}_op_{short}")] = f"foreign_handles_{outcome}"
    for name, size in SIZES.items():
        for shape in ("scalar", *(f"r{rank}" for rank in range(1, 16))):
            aliases[f"mpi_sizeof_{name}_{shape}_"] = f"foreign_sizeof_{size}"
    # Version 4 has the persistent collectives as extensions.
    for call in interface.calls:
        if call.name.endswith("_init") and call.has("info") and call.has("comm"):
            extension = call.name.replace("MPI_", "MPIX_")
            aliases |= c_names(extension, f"foreign_{call.name}")
            aliases |= f77_names(extension, f"foreign_{call.name.lower()}_")
            aliases |= f08_names(f"{extension}_f08", f"foreign_{call.name.lower()}_")
    return aliases
