"""Making graphs, editing their edges, and asking about them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from simwarp.hosts.cuda import graph_work
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.graph import PLAIN_EDGE, Edges, Graph, Node, join, part
from simwarp.hosts.cuda.graph_work import Subgraph, has_memory_nodes, type_of
from simwarp.hosts.cuda.handles import Handles
from simwarp.hosts.cuda.jit import path_in
from simwarp.hosts.cuda.launches import KernelLaunch
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import Failure, api

F = TypeVar("F", bound=Callable[..., object])


def in_both(*names: str) -> Callable[[F], F]:
    """For functions whose names in the runtime and the driver differ only in the prefix."""
    return api(*(prefix + name for name in names for prefix in ("cuda", "cu")))


def graph_of(cuda: Context, handle: int) -> Graph:
    return cuda.part(Handles).get(handle, Graph, Error.INVALID_VALUE)


def node_of(cuda: Context, handle: int) -> Node:
    return cuda.part(Handles).get(handle, Node, Error.INVALID_VALUE)


def handle_of(cuda: Context, node: Node) -> int:
    node.has_handle = True
    return cuda.part(Handles).add(node)


def _edge_data(cuda: Context, data: Pointer | None, count: int) -> list[bytes]:
    """It can only let a kernel start sooner than its edge says, which a GPU need not do."""
    size = len(PLAIN_EDGE)
    if not data:
        return [PLAIN_EDGE] * count
    return [cuda.process.read(data.address + size * n, size) for n in range(count)]


def edges_from(cuda: Context, nodes: Pointer, data: Pointer | None, count: int) -> Edges:
    listed = [node_of(cuda, each) for each in nodes.several(count)]
    require(len(set(listed)) == count, "a dependency is given twice")
    return dict(zip(listed, _edge_data(cuda, data, count)))


def check_may_shrink(graph: Graph) -> None:
    reason = "nothing can be removed from a graph that allocates or frees"
    require(not has_memory_nodes(graph), reason, Error.NOT_SUPPORTED)


@in_both("GraphCreate")
def create(cuda: Context, result: Pointer, flags: int) -> None:
    require(not flags, "the flags must be 0")
    result.set(cuda.part(Handles).add(Graph()))


@in_both("GraphDestroy")
def destroy(cuda: Context, handle: int) -> None:
    graph = graph_of(cuda, handle)
    require(not graph.is_borrowed, "the graph belongs to a capture or to a node")
    graph_work.drop(cuda, graph)


def checked_clone(cuda: Context, handle: int) -> Graph:
    graph, reason = graph_of(cuda, handle), "a graph that allocates or frees cannot be copied"
    require(not has_memory_nodes(graph), reason, Error.NOT_SUPPORTED)
    return graph_work.clone(graph)


@in_both("GraphClone")
def clone(cuda: Context, result: Pointer, handle: int) -> None:
    result.set(cuda.part(Handles).add(checked_clone(cuda, handle)))


@in_both("GraphNodeFindInClone")
def find_in_clone(cuda: Context, result: Pointer, original: int, handle: int) -> None:
    graph = graph_of(cuda, handle)
    found = graph.copies.get(node_of(cuda, original))
    if found is None or found not in graph.nodes:
        raise Failure(Error.INVALID_VALUE, "the graph has no copy of the node")
    result.set(handle_of(cuda, found))


@in_both("GraphDestroyNode")
def destroy_node(cuda: Context, handle: int) -> None:
    node = node_of(cuda, handle)
    check_may_shrink(node.graph)
    node.graph.remove(node)
    graph_work.drop_node(cuda, node)


def _pairs(
    cuda: Context, graph: int, earlier: Pointer, later: Pointer, count: int
) -> list[tuple[Node, Node]]:
    firsts, seconds = ([node_of(cuda, h) for h in side.several(count)] for side in (earlier, later))
    graph_of(cuda, graph).check_own([*firsts, *seconds])
    pairs = list(zip(firsts, seconds))
    require(len(set(pairs)) == count, "an edge is given twice")
    return pairs


@in_both("GraphAddDependencies")
def add_edges(
    cuda: Context, graph: int, earlier: Pointer, later: Pointer, data: Pointer, count: int
) -> None:
    pairs = _pairs(cuda, graph, earlier, later, count)
    require(all(a is not b for a, b in pairs), "a node cannot follow itself")
    require(all(b not in a.after for a, b in pairs), "the graph has the edge already")
    for pair, its_data in zip(pairs, _edge_data(cuda, data, count)):
        join(*pair, its_data)


@in_both("GraphRemoveDependencies")
def remove_edges(
    cuda: Context, graph: int, earlier: Pointer, later: Pointer, data: Pointer, count: int
) -> None:
    pairs = _pairs(cuda, graph, earlier, later, count)
    check_may_shrink(graph_of(cuda, graph))
    found = [a.after.get(b) for a, b in pairs]
    require(found == _edge_data(cuda, data, count), "the graph has no such edge")
    for pair in pairs:
        part(*pair)


def _give(cuda: Context, count: Pointer, *columns: tuple[Pointer, Sequence[Node]]) -> int:
    """All of them are counted if there is no array. An array that is too long ends in nulls."""
    total = len(columns[0][1])
    room = count.get() if any(array for array, _ in columns) else total
    for array, nodes in columns:
        if array:
            handles = [handle_of(cuda, node) for node in nodes[:room]]
            array.set_several(handles + [0] * (room - len(handles)))
    count.set(min(room, total))
    return min(room, total)


def _give_data(cuda: Context, nodes: Pointer, result: Pointer, data: Sequence[bytes]) -> None:
    if result:
        cuda.process.write(result.address, b"".join(data))
    elif nodes:
        require(set(data) <= {PLAIN_EDGE}, "an edge has data, and no room", Error.LOSSY_QUERY)


@in_both("GraphGetNodes")
def nodes(cuda: Context, graph: int, result: Pointer, count: Pointer) -> None:
    _give(cuda, count, (result, list(graph_of(cuda, graph).nodes)))


@in_both("GraphGetRootNodes")
def roots(cuda: Context, graph: int, result: Pointer, count: Pointer) -> None:
    _give(cuda, count, (result, [node for node in graph_of(cuda, graph).nodes if not node.before]))


@in_both("GraphGetEdges")
def edges(
    cuda: Context, graph: int, earlier: Pointer, later: Pointer, data: Pointer, count: Pointer
) -> None:
    found = graph_of(cuda, graph).edges
    given = _give(cuda, count, (earlier, [e[0] for e in found]), (later, [e[1] for e in found]))
    _give_data(cuda, earlier, data, [edge[2] for edge in found[:given]])


@in_both("GraphNodeGetDependencies", "GraphNodeGetDependentNodes")
def neighbours(cuda: Context, handle: int, result: Pointer, data: Pointer, count: Pointer) -> None:
    node = node_of(cuda, handle)
    found = node.before if cuda.call.name.endswith("Dependencies") else node.after
    given = _give(cuda, count, (result, list(found)))
    _give_data(cuda, result, data, list(found.values())[:given])


@in_both("GraphNodeGetType")
def node_type(cuda: Context, handle: int, result: Pointer) -> None:
    result.set(type_of(node_of(cuda, handle).operation))


def _dot_lines(graph: Graph, prefix: str) -> list[str]:
    names, lines = {node: f"{prefix}_{n}" for n, node in enumerate(graph.nodes)}, []
    for node, name in names.items():
        work = node.operation
        label = work.function.kernel.name if isinstance(work, KernelLaunch) else type_of(work).name
        escaped = label.replace("\\", "\\\\").replace('"', '\\"')
        lines.append(f'{name} [label="{escaped}"];')
        if isinstance(work, Subgraph):
            inside = _dot_lines(work.graph, name)
            lines += [f"subgraph cluster_{name} {{", f'label="{name}";', *inside, "}"]
    return lines + [f"{names[earlier]} -> {names[later]};" for earlier, later, _ in graph.edges]


@in_both("GraphDebugDotPrint")
def write_dot(cuda: Context, graph: int, path: Pointer) -> None:
    lines = "digraph dot {", *_dot_lines(graph_of(cuda, graph), "node"), "}\n"
    try:
        Path(path_in(cuda, path)).write_text("\n".join(lines), "utf-8")
    except OSError as error:
        raise Failure(Error.OPERATING_SYSTEM, f"{error.filename}: {error.strerror}") from None
