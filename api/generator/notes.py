"""What the C header cannot say about a parameter. With the header, this describes every call.

A pattern is `parameter` or `Call.parameter`, with shell wildcards. Calls go without "MPI_", and
the large-count form goes by the name of the plain one. In each table the first match wins.
"""

from enum import Enum, auto


class Kind(Enum):
    """What a parameter is. The C type decides it, unless KINDS does."""

    INTEGER = auto()
    HANDLE = auto()
    STATUS = auto()
    STRING = auto()
    CALLBACK = auto()
    BUFFER = auto()
    LOGICAL = auto()  # an int that is true or false
    INDEX = auto()  # a position in an array of requests
    WEIGHTS = auto()  # may be MPI_UNWEIGHTED or MPI_WEIGHTS_EMPTY
    ERROR_CODES = auto()  # may be MPI_ERRCODES_IGNORE
    STRING_SIZE = auto()  # counts the final NUL, which only C has
    STRINGS = auto()  # an array of them
    ARGV = auto()  # strings up to a null one
    ARGVS = auto()  # an array of those
    POINTER = auto()  # a void** in truth: the call returns an address
    DETACHED = auto()  # the same, for the buffer of MPI_Bsend
    STATE = auto()  # handed back to callbacks
    ATTRIBUTE = auto()
    BOOLEAN_BYTES = auto()  # how another language spells true or false
    C_ONLY = auto()


class Use(Enum):
    """How long a call uses a buffer."""

    CALL = auto()  # until it returns
    REQUEST = auto()  # until its request completes
    EPOCH = auto()  # until a later call that does not name the operation
    KEPT = auto()  # as plain memory, until it is detached or freed
    ADDRESS = auto()  # only its first element, or its address


# The header shortens these. Fortran programs may use the standard's names as keywords.
STANDARD_NAMES = {
    "type": "datatype",
    "indx": "index",
    "state": "extra_state",
    "*ttr*.value": "attribute_val",
}
ARRAY_OF = """
    requests statuses indices blocklengths displacements gsizes distribs dargs psizes types sizes
    subsizes starts integers addresses large_counts datatypes errcodes commands
    Pready_list.partitions Comm_spawn_multiple.argv Comm_spawn_multiple.maxprocs
    Comm_spawn_multiple.info
"""

# The tables below use the standard's names.
KINDS = {
    "MPIX_Comm_*agree.flag": Kind.INTEGER,
    "flag commute complete high is_set periods remain_dims reorder weighted": Kind.LOGICAL,
    "*any.index array_of_indices": Kind.INDEX,
    "*weights": Kind.WEIGHTS,
    "array_of_errcodes": Kind.ERROR_CODES,
    "buflen pset_len": Kind.STRING_SIZE,
    "array_of_commands": Kind.STRINGS,
    "Comm_spawn.argv": Kind.ARGV,
    "array_of_argv": Kind.ARGVS,
    "argc argv": Kind.C_ONLY,
    "baseptr": Kind.POINTER,
    "buffer_addr": Kind.DETACHED,
    "extra_state": Kind.STATE,
    "attribute_val value_in value_out *elete*_function.value": Kind.ATTRIBUTE,
    "logical_true logical_false": Kind.BOOLEAN_BYTES,
}

# Otherwise a parameter is a result if C lets the call write to it.
INPUTS = """
    *_set_attr.* Attr_put.* extra_state ranges argv array_of_argv array_of_commands Cancel.request
    Abi_set_*.*
"""
UPDATED = """
    *_free.* *_free_keyval.* Comm_disconnect.* File_close.* Session_finalize.* Type_commit.*
    Start.request Wait.request Test.request array_of_requests Mrecv.message Imrecv.message
    Status_set_*.status Dims_create.dims position buflen pset_len MPIX_Comm_*agree.flag
"""

# The length of each array that a binding must copy, and the most characters of each string result:
# a parameter, a constant, or a number of the communicator's "peers", "sources" or "destinations".
LENGTHS = {
    "*some.array_of_requests": "incount",
    "array_of_requests array_of_types array_of_info array_of_commands array_of_argv": "count",
    "array_of_indices": "outcount",
    "*some.array_of_statuses": "incount",
    "array_of_statuses": "count",
    "ranks1 ranks2": "n",
    "array_of_distribs array_of_dargs": "ndims",
    "T_*.array_of_datatypes": "num_elements",
    "array_of_datatypes": "max_datatypes",
    "*eighbor*.sendtypes": "destinations",
    "*eighbor*.recvtypes": "sources",
    "sendtypes recvtypes": "peers",
    "Info_get.value": "valuelen",
    "Info_get_string.value": "buflen",
    "pset_name": "pset_len",
    "key": "MPI_MAX_INFO_KEY",
    "comm_name type_name win_name": "MPI_MAX_OBJECT_NAME",
    "Get_processor_name.name": "MPI_MAX_PROCESSOR_NAME",
    "Get_library_version.version": "MPI_MAX_LIBRARY_VERSION_STRING",
    "Error_string.string": "MPI_MAX_ERROR_STRING",
    "port_name": "MPI_MAX_PORT_NAME",
    "datarep": "MPI_MAX_DATAREP_STRING",
}

# The integers that may hold one of MPI's constants, whose values depend on the ABI. The families
# are those of api/foreign/constants.inc.
FAMILIES: dict[str, str | None] = {
    "Abort.errorcode": None,
    "error errorcode errorclass array_of_errcodes": "error",
    "source dest root target_rank rank_source rank_dest ranks1 ranks2 Win_*.rank": "rank",
    "tag sendtag recvtag": "tag",
    "*_compare.result": "comparison",
    "split_type": "split_type",
    "Topo_test.status": "topology",
    "required provided": "thread_level",
    "*keyval": "keyval",
    "order": "order",
    "array_of_distribs": "distribution",
    "array_of_dargs": "block_size",
    "typeclass": "type_class",
    "combiner": "combiner",
    "amode": "file_mode",
    "whence": "whence",
    "File_set_view.disp": "displacement",
    "assert": "assertion",
    "lock_type": "lock_type",
    "verbosity": "verbosity",
    "bind": "binding",
    "scope": "scope",
    "var_class": "variable_class",
}

# These may hold anything at the other ranks.
ROOT_ONLY = "Comm_spawn.argv array_of_commands array_of_argv array_of_info"

# Otherwise the call uses a buffer until its request completes, or until it returns.
USES = {
    "*attach*.* Win_create.base": Use.KEPT,
    "location base *_end.buf Fetch_and_op.* Compare_and_swap.*": Use.ADDRESS,
    "Put.* Get.* Accumulate.* Get_accumulate.* *_begin.buf": Use.EPOCH,
}

# Buffers with a part for each peer, which the count and datatype after them do not cover.
DIVIDED = """
    *[Gg]ather*.recvbuf [Ss]catter*.sendbuf Iscatter*.sendbuf *lltoall*.* *educe_scatter*.*
    P*_init.buf Pack*.outbuf Unpack*.inbuf
"""
