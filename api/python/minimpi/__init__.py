"""Collectives and messages between processes that may die, restart and multiply.

with minimpi.join(rendezvous="node0:7000", rank=rank, size=size, secret=secret) as group:
    group.allreduce(gradients)  # a NumPy array or a CPU tensor, in place
"""

from ._errors import Error, Fault, MemberError
from ._group import ANY_SOURCE, ANY_TAG, Group, Op, Status, ijoin, join
from ._requests import Request

__all__ = [
    "ANY_SOURCE",
    "ANY_TAG",
    "Error",
    "Fault",
    "Group",
    "MemberError",
    "Op",
    "Request",
    "Status",
    "ijoin",
    "join",
]
