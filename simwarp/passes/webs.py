"""Gives unrelated uses of one register registers of their own."""

from __future__ import annotations

from simwarp.analysis.classes import Classes
from simwarp.analysis.graph import Graph
from simwarp.ir import Function, Reg
from simwarp.passes.editing import move, rename, rename_everywhere


def isolate_interface(function: Function) -> None:
    """Parameters are copied in and results out, so that no pass has to look after them."""
    parameters = tuple(Reg(reg.width) for reg in function.parameters)
    results = tuple(Reg(reg.width) for reg in function.results)
    entry = function.blocks[0]
    entry.instructions[:0] = [
        move(*pair, entry.span) for pair in zip(function.parameters, parameters)
    ]
    for block in function.blocks:
        if not block.successors:
            block.instructions += [
                move(*pair, block.span) for pair in zip(results, function.results)
            ]
    function.parameters, function.results = parameters, results


def split_webs(function: Function) -> None:
    graph, classes = Graph(function), Classes[Reg]()
    seen, repeated = set[Reg](), set[Reg]()
    for instruction in function.instructions():
        for reg in instruction.outputs:
            (repeated if reg in seen else seen).add(reg)
    repeated.difference_update(function.results)
    if not repeated:
        return
    # A block starts with the names that the first block to reach it ended with.
    incoming = {graph.order[0]: {reg: reg for reg in graph.live_in[graph.order[0]] & repeated}}
    for block in graph.order:
        names = dict(incoming[block])
        for instruction in block.instructions:
            rename(instruction, names)
            if instruction.guard is None:
                names |= {r: Reg(r.width, r.name) for r in instruction.outputs if r in repeated}
            instruction.outputs = tuple([names.get(reg, reg) for reg in instruction.outputs])
        if isinstance(block.selector, Reg):
            block.selector = names.get(block.selector, block.selector)
        for successor in block.successors:
            if successor not in incoming:
                incoming[successor] = {r: names[r] for r in graph.live_in[successor] & repeated}
            for reg, there in incoming[successor].items() - names.items():
                classes.unite(names[reg], there)
    rename_everywhere(graph.order, classes.names())
