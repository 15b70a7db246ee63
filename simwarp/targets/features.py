"""Feature gates. Each function gives None, or the reason for a `CompileError`."""

from __future__ import annotations

from functools import cache

from simwarp.targets.files import get_target, target_names
from simwarp.targets.gates import Architecture, Gate, architectures, feature_descriptions, gates
from simwarp.targets.target import Target
from simwarp.version import Version


def targets_with(feature: str) -> tuple[str, ...]:
    """The bundled targets that have a feature."""
    return tuple(name for name in target_names() if feature in get_target(name).features)


def feature_refusal(feature: str, target: Target) -> str | None:
    """Why the target cannot run something that needs a feature of `isa/features.toml`."""
    description = feature_descriptions()[feature]
    if feature in target.features:
        return None
    owners = ", ".join(targets_with(feature))
    others = f"targets that have it: {owners}" if owners else "no bundled target has it"
    return f"{target.name} does not have `{feature}` ({description}); {others}"


def module_refusal(version: Version, ptx_target: str, target: Target | None = None) -> str | None:
    """Why a PTX module with this `.version` and `.target` is illegal, or cannot run on `target`."""
    architecture = Architecture.parse(ptx_target)
    if architecture is None or architecture not in architectures():
        return f"unknown .target {ptx_target}"
    if version < (first := architectures()[architecture]):
        return f".target {ptx_target} {_needs_version(first, version)}"
    return feature_refusal("ptx", target) if target else None


def instruction_refusal(
    spelling: str, version: Version, ptx_target: str, target: Target | None = None
) -> str | None:
    """Why a PTX instruction is illegal under a module's `.version` and `.target`, or cannot run on
    `target`. An instruction that has no gate passes."""
    for gate in _gates_of(spelling):
        if target and gate.feature and (reason := feature_refusal(gate.feature, target)):
            return f"{spelling}: {reason}"
    architecture = Architecture.parse(ptx_target)
    for gate in _gates_of(spelling):
        first = gate.first_version(architecture) if architecture else None
        if first is None:
            choices = ", or ".join(choice.with_successors() for choice in gate.since)
            reason = f"{spelling} needs .target {choices}, not {ptx_target}"
            owners = ", ".join(targets_with(gate.feature)) if gate.feature else ""
            return f"{reason}; targets that have it: {owners}" if owners else reason
        if version < first:
            return f"{spelling} {_needs_version(first, version)}"
    for gate in _gates_of(spelling, "removed"):
        last = gate.first_version(architecture) if architecture else None
        if last is not None and version >= last:
            return f"{spelling} is gone from {ptx_target} since .version {last.major}.{last.minor}"
    return None


@cache
def _gates_of(spelling: str, table: str = "gates") -> tuple[Gate, ...]:
    """The narrowest first, so that a refusal names the hardest requirement."""
    mnemonic = spelling.partition(".")[0]
    return tuple(g for g in reversed(gates(table)) if mnemonic in g.words and g.covers(spelling))


def _needs_version(first: Version, given: Version) -> str:
    return f"needs .version {first.major}.{first.minor} or later, not {given.major}.{given.minor}"
