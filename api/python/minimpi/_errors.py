"""The exceptions."""

import enum
from collections.abc import Sequence

from ._library import CData, lib, text_of


class Fault(enum.Enum):
    """Why a call was refused, or an operation ended badly."""

    INVALID = lib.MINIMPI_INVALID
    PEER_DIED = lib.MINIMPI_PEER_DIED
    PEER_LEFT = lib.MINIMPI_PEER_LEFT
    DEADLINE = lib.MINIMPI_DEADLINE
    CANCELLED = lib.MINIMPI_CANCELLED
    WITHDRAWN = lib.MINIMPI_WITHDRAWN
    REVOKED = lib.MINIMPI_REVOKED
    EXPELLED = lib.MINIMPI_EXPELLED
    MINORITY = lib.MINIMPI_MINORITY
    MISMATCH = lib.MINIMPI_MISMATCH
    TRUNCATED = lib.MINIMPI_TRUNCATED
    OUT_OF_MEMORY = lib.MINIMPI_OUT_OF_MEMORY
    PROTOCOL = lib.MINIMPI_PROTOCOL
    SYSTEM = lib.MINIMPI_SYSTEM


class Error(Exception):
    """Any failure of the library's. `rank` and `member` are those at fault, if one is known."""

    def __init__(
        self, message: str, fault: Fault, rank: int | None = None, member: str | None = None
    ) -> None:
        super().__init__(message, fault, rank, member)
        self.fault = fault
        self.rank = rank
        self.member = member

    def __str__(self) -> str:
        named = self.member is not None and self.member != str(self.rank)
        return f"{self.args[0]} (member {self.member!r})" if named else str(self.args[0])


class MemberError(Error):
    """A member has died, left, given up or fallen silent. `regroup` gives a group that works."""


_OF_MEMBERS = {Fault.PEER_DIED, Fault.PEER_LEFT, Fault.DEADLINE, Fault.WITHDRAWN, Fault.REVOKED}


def exception_for(error: CData, names: Sequence[str]) -> Error:
    """Converts and frees a minimpi_error. `names` are those of the group that has failed."""
    fault, message = Fault(error.fault), text_of(error.message)
    rank = error.rank if error.rank >= 0 else None
    lib.minimpi_free_error(error)
    member = names[rank] if rank is not None and rank < len(names) else None
    return (MemberError if fault in _OF_MEMBERS else Error)(message, fault, rank, member)


def raise_error(error: CData, names: Sequence[str]) -> None:
    raise exception_for(error, names)
