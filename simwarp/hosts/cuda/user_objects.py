"""A program's own resources, which live as long as the graphs that hold them."""

from __future__ import annotations

import attrs

from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.graph import Graph
from simwarp.hosts.cuda.handles import Handles
from simwarp.hosts.cuda.queues import Queues
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import api

_NO_DESTRUCTOR_SYNC = _MOVE = 1


@attrs.define(eq=False)
class UserObject:
    data: int
    destructor: int
    references: int

    def release(self, cuda: Context, count: int) -> None:
        self.references -= count
        if self.references <= 0 < self.references + count:
            cuda.part(Handles).remove(id(self), UserObject)
            cuda.part(Queues).await_callback()
            cuda.part(Queues).call_back(cuda.call, self.destructor, self.data)


def _object(cuda: Context, handle: int, count: int) -> UserObject:
    require(0 < count < 2**31, f"the count is {count}")
    return cuda.part(Handles).get(handle, UserObject, Error.INVALID_VALUE)


@api("cudaUserObjectCreate", "cuUserObjectCreate")
def create(
    cuda: Context, result: Pointer, data: int, destructor: int, count: int, flags: int
) -> None:
    require(flags == _NO_DESTRUCTOR_SYNC, "the flags must be cudaUserObjectNoDestructorSync")
    require(destructor and 0 < count < 2**31)
    result.set(cuda.part(Handles).add(UserObject(data, destructor, count)))


@api("cudaUserObjectRetain", "cuUserObjectRetain")
def retain(cuda: Context, handle: int, count: int) -> None:
    _object(cuda, handle, count).references += count


@api("cudaUserObjectRelease", "cuUserObjectRelease")
def release(cuda: Context, handle: int, count: int) -> None:
    _object(cuda, handle, count).release(cuda, count)


@api("cudaGraphRetainUserObject", "cuGraphRetainUserObject")
def retain_in_graph(cuda: Context, graph: int, handle: int, count: int, flags: int) -> None:
    held = _object(cuda, handle, count)
    require(flags <= _MOVE, "the flags are not valid")
    cuda.part(Handles).get(graph, Graph, Error.INVALID_VALUE).user_objects[held] += count
    held.references += 0 if flags else count


@api("cudaGraphReleaseUserObject", "cuGraphReleaseUserObject")
def release_from_graph(cuda: Context, graph: int, handle: int, count: int) -> None:
    held = _object(cuda, handle, count)
    holds = cuda.part(Handles).get(graph, Graph, Error.INVALID_VALUE).user_objects
    require(count <= holds[held], "the graph has fewer references")
    holds[held] -= count
    held.release(cuda, count)
