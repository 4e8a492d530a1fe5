"""Groups and their operations."""

import atexit
import operator
import os
import weakref
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, get_args

from ._buffers import BYTE, Buffer, memory_of
from ._errors import raise_error
from ._library import CData, constants, ffi, lib, text_of
from ._requests import Call, blocking, interruptible, nonblocking, seconds_for
from ._signals import raise_kept

ANY_SOURCE: int = lib.MINIMPI_ANY_SOURCE
ANY_TAG: int = lib.MINIMPI_ANY_TAG

Op = Literal[
    "sum",
    "average",
    "product",
    "min",
    "max",
    "bit_and",
    "bit_or",
    "bit_xor",
    "logical_and",
    "logical_or",
    "logical_xor",
]
_OPS = constants(*get_args(Op))


class Status(NamedTuple):
    """About a received message."""

    source: int
    tag: int
    bytes: int


def _nothing() -> None:
    return None


class Group:
    """This member's handle on some ranks that communicate. `join` makes one.

    Each operation has a form whose name starts with `i`, and which returns a `Request`. Its
    `timeout` is in seconds, and by default that of `join`.
    """

    def __init__(self, handle: CData) -> None:
        process, getpid, free = os.getpid(), os.getpid, lib.minimpi_free_group
        # It is freed with its last reference, so never during a call on another thread.
        self._handle = ffi.gc(handle, lambda own: free(own) if getpid() == process else None)
        self.rank: int = lib.minimpi_rank(handle)
        self.size: int = lib.minimpi_size(handle)
        self.epoch: int = lib.minimpi_epoch(handle)
        self.names = tuple(text_of(lib.minimpi_name_of(handle, each)) for each in range(self.size))
        #: The "host:port" at which this member takes calls from newcomers, if it does.
        self.address = text_of(lib.minimpi_address_of(handle, self.rank))
        size = ffi.new("size_t*")
        state = lib.minimpi_handed_state(handle, size)
        #: What this member was handed, if it has just been admitted.
        self.state: bytes | None = ffi.buffer(state, size[0])[:] if state else None
        _open_groups.add(self)

    def __repr__(self) -> str:
        return f"<minimpi.Group: rank {self.rank} of {self.size}, epoch {self.epoch}>"

    def __enter__(self) -> "Group":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Cancels the group's requests. With its last group, this member leaves."""
        self._handle = None

    def _open(self) -> CData:
        if (handle := self._handle) is None:
            raise ValueError("the group is closed")
        return handle

    def _check(self, error: CData) -> None:
        if error:
            raise_error(error, self.names)

    # Messages

    def _send(
        self, data: Buffer, to: int, tag: int = 0, *, timeout: float | None = None
    ) -> Call[None]:
        """A short message is sent at once, and a long one waits for its receive."""
        memory = memory_of(data, writable=False)
        arguments = (self._open(), memory.pointer, memory.bytes, to, tag)
        return Call(lib.minimpi_send, arguments, timeout, _nothing, self.names, memory)

    def _recv(
        self, buffer: Buffer, source: int, tag: int = 0, *, timeout: float | None = None
    ) -> Call[Status]:
        """The message may be shorter than the buffer."""
        memory, status = memory_of(buffer, writable=True), ffi.new("minimpi_status*")
        arguments = (self._open(), memory.pointer, memory.bytes, source, tag, status)

        def result() -> Status:
            return Status(status.source, status.tag, status.bytes)

        return Call(lib.minimpi_recv, arguments, timeout, result, self.names, memory)

    send, isend = blocking(_send), nonblocking(_send)
    recv, irecv = blocking(_recv), nonblocking(_recv)

    def probe(self, source: int = ANY_SOURCE, tag: int = ANY_TAG) -> Status | None:
        """The message that recv() would get now, if any."""
        status = ffi.new("minimpi_status*")
        self._check(lib.minimpi_probe(self._open(), source, tag, status))
        return Status(status.source, status.tag, status.bytes) if status.source >= 0 else None

    # Collectives

    def _collective(
        self, kind: int, data: Buffer, out: Buffer, op: Op | None, root: int, timeout: float | None
    ) -> Call[None]:
        self._open()  # so that a closed group is reported before a bad argument
        try:
            root = operator.index(root)
            timeout = None if timeout is None else seconds_for(timeout)
            only_read = kind == lib.MINIMPI_BROADCAST and root == self.rank
            target = memory_of(out, writable=not only_read)
            source = target if data is out else memory_of(data, writable=False)
            typed = target if data is None else source
            if data is None and out is None and kind != lib.MINIMPI_BARRIER:
                raise TypeError("the data is None")
            if data is not None and out is not None and source.type != target.type:
                raise TypeError("the input and the output differ in their type of element")
            if op is not None and typed.type is None:
                raise TypeError(
                    "only numbers of common types, in native byte order, can be reduced"
                )
            if op is not None and op not in _OPS:
                raise ValueError(f"there is no operation {op!r}; try one of {', '.join(_OPS)}")
        except Exception:
            self.revoke()  # The others may have gone ahead, and this member would stay behind.
            raise
        element, size = (BYTE, 1) if typed.type is None else (typed.type, typed.element_size)
        buffers = (source.pointer, source.bytes // size, target.pointer, target.bytes // size)
        arguments = (self._open(), kind, *buffers, element, _OPS[op or "sum"], root)
        return Call(lib.minimpi_run, arguments, timeout, _nothing, self.names, (source, target))

    def _barrier(self, *, timeout: float | None = None) -> Call[None]:
        """Ends once all members have begun it."""
        return self._collective(lib.MINIMPI_BARRIER, None, None, None, 0, timeout)

    def _broadcast(self, data: Buffer, root: int, *, timeout: float | None = None) -> Call[None]:
        """Copies the root's `data` into that of the others."""
        return self._collective(lib.MINIMPI_BROADCAST, None, data, None, root, timeout)

    def _gather(
        self, data: Buffer, out: Buffer, root: int, *, timeout: float | None = None
    ) -> Call[None]:
        """The root's `out` gets each member's `data` in order of rank. Elsewhere it may be None."""
        return self._collective(lib.MINIMPI_GATHER, data, out, None, root, timeout)

    def _scatter(
        self, data: Buffer, out: Buffer, root: int, *, timeout: float | None = None
    ) -> Call[None]:
        """Deals out equal blocks of the root's `data`, which may be None elsewhere."""
        return self._collective(lib.MINIMPI_SCATTER, data, out, None, root, timeout)

    def _allgather(self, data: Buffer, out: Buffer, *, timeout: float | None = None) -> Call[None]:
        """`out` gets each member's `data` in order of rank."""
        return self._collective(lib.MINIMPI_ALLGATHER, data, out, None, 0, timeout)

    def _alltoall(self, data: Buffer, out: Buffer, *, timeout: float | None = None) -> Call[None]:
        """Block r of `data` goes to rank r, and block r of `out` comes from there."""
        return self._collective(lib.MINIMPI_ALLTOALL, data, out, None, 0, timeout)

    def _allreduce(
        self, data: Buffer, op: Op = "sum", *, out: Buffer = None, timeout: float | None = None
    ) -> Call[None]:
        """Combines the members' `data` element by element; in place, unless `out` is given."""
        out = data if out is None else out
        return self._collective(lib.MINIMPI_ALLREDUCE, data, out, op, 0, timeout)

    def _reduce(
        self, data: Buffer, op: Op, root: int, *, out: Buffer = None, timeout: float | None = None
    ) -> Call[None]:
        """As allreduce, but only the root's buffer is written."""
        out = data if out is None and root == self.rank else out
        return self._collective(lib.MINIMPI_REDUCE, data, out, op, root, timeout)

    def _reduce_scatter(
        self, data: Buffer, out: Buffer, op: Op = "sum", *, timeout: float | None = None
    ) -> Call[None]:
        """Rank r gets block r of the reduction."""
        return self._collective(lib.MINIMPI_REDUCE_SCATTER, data, out, op, 0, timeout)

    def _scan(self, data: Buffer, op: Op = "sum", *, timeout: float | None = None) -> Call[None]:
        """Rank r gets the reduction over ranks 0 to r, in place."""
        return self._collective(lib.MINIMPI_SCAN, data, data, op, 0, timeout)

    barrier, ibarrier = blocking(_barrier), nonblocking(_barrier)
    broadcast, ibroadcast = blocking(_broadcast), nonblocking(_broadcast)
    gather, igather = blocking(_gather), nonblocking(_gather)
    scatter, iscatter = blocking(_scatter), nonblocking(_scatter)
    allgather, iallgather = blocking(_allgather), nonblocking(_allgather)
    alltoall, ialltoall = blocking(_alltoall), nonblocking(_alltoall)
    allreduce, iallreduce = blocking(_allreduce), nonblocking(_allreduce)
    reduce, ireduce = blocking(_reduce), nonblocking(_reduce)
    reduce_scatter, ireduce_scatter = blocking(_reduce_scatter), nonblocking(_reduce_scatter)
    scan, iscan = blocking(_scan), nonblocking(_scan)

    # Membership

    def _regroup(self, state: Buffer = None, *, timeout: float | None = None) -> "Call[Group]":
        """Drops the dead, and admits the newcomers, which get rank 0's `state`."""
        memory, place = memory_of(state, writable=False), ffi.new("minimpi_group**")
        arguments = (self._open(), memory.pointer, memory.bytes, place)
        return Call(lib.minimpi_regroup, arguments, timeout, lambda: Group(place[0]), (), memory)

    def _shrink(self, *, timeout: float | None = None) -> "Call[Group]":
        """Revokes the group, and gives one without the members that are dead or silent."""
        place = ffi.new("minimpi_group**")
        return Call(lib.minimpi_shrink, (self._open(), place), timeout, lambda: Group(place[0]))

    def _agree(self, flags: int, *, timeout: float | None = None) -> Call[int]:
        """The bitwise AND of 32 flags, which is the same on all members, whoever dies."""
        place = ffi.new("uint32_t*")
        arguments = (self._open(), flags, place)
        return Call(lib.minimpi_agree, arguments, timeout, lambda: int(place[0]), self.names)

    regroup, iregroup = blocking(_regroup), nonblocking(_regroup)
    shrink, ishrink = blocking(_shrink), nonblocking(_shrink)
    agree, iagree = blocking(_agree), nonblocking(_agree)

    def split(self, color: int = 0, key: int = 0, *, timeout: float | None = None) -> "Group":
        """The members that give the same color, in order of key and then of rank."""
        place = ffi.new("minimpi_group**")
        try:
            self._check(lib.minimpi_split(self._open(), color, key, place, seconds_for(timeout)))
            return Group(place[0])
        except (TypeError, OverflowError):
            self.revoke()  # as in any collective
            raise
        finally:
            raise_kept()

    def revoke(self) -> None:
        """Fails every operation of the group, on every member."""
        self._check(lib.minimpi_revoke(self._open()))

    def dead(self) -> list[int]:
        """The ranks that this member knows to have died or left."""
        ranks, count = ffi.new("int[]", self.size), ffi.new("int*")
        self._check(lib.minimpi_dead(self._open(), ranks, count))
        return list(ranks[0 : count[0]])

    def counters(self) -> dict[str, int]:
        """What this member has done since it joined."""
        counters = lib.minimpi_counters_of(self._open())
        return {name: getattr(counters, name) for name in dir(counters)}


_open_groups: "weakref.WeakSet[Group]" = weakref.WeakSet()


@atexit.register
def _leave() -> None:
    """Else the others would take this member for dead, and might miss its last messages."""
    for group in list(_open_groups):
        group.close()


def _join(
    *,
    rendezvous: str | None = None,
    rank: int | None = None,
    size: int | None = None,
    secret: str | None = None,
    secret_file: "str | os.PathLike[str] | None" = None,
    listen: str | None = None,
    contacts: Sequence[str] = (),
    name: str | None = None,
    min_size: int | None = None,
    advertise: str | None = None,
    version: str | None = None,
    allow_minority: bool | None = None,
    progress_thread: bool | None = None,
    timeout: float | None = None,
    join_timeout: float | None = None,
    settings: Mapping[str, object] | None = None,
) -> Call[Group]:
    """Joins a group. The options are those of the C++ library.

    `timeout` is the limit of the group's operations, and `join_timeout` that of this call.
    """
    given = dict(locals())
    options = [
        (key, given[key]) for key in given if key not in ("contacts", "join_timeout", "settings")
    ]
    options += [
        ("contacts", each) for each in ([contacts] if isinstance(contacts, str) else contacts)
    ]
    options += (settings or {}).items()
    texts = [
        os.fsencode(f"{key}={str(value).lower() if isinstance(value, bool) else value}")
        for key, value in options
        if value is not None
    ]
    if any(b"\0" in text for text in texts):
        raise ValueError("an option has a null character")
    memory, place = [ffi.new("char[]", text) for text in texts], ffi.new("minimpi_group**")
    arguments = ([*memory, ffi.NULL], place)
    return Call(lib.minimpi_join, arguments, join_timeout, lambda: Group(place[0]), (), memory)


join, ijoin = interruptible(_join), nonblocking(_join)
