"""Disjoint sets."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Generic, TypeVar

Member = TypeVar("Member", bound=Hashable)


class Classes(Generic[Member]):
    """Each member starts in a class of its own."""

    def __init__(self) -> None:
        self._parent: dict[Member, Member] = {}

    def find(self, member: Member) -> Member:
        """The member that stands for its class."""
        root = member
        while root in self._parent:
            root = self._parent[root]
        while member != root:
            self._parent[member], member = root, self._parent[member]
        return root

    def unite(self, keep: Member, other: Member) -> None:
        keep, other = self.find(keep), self.find(other)
        if keep != other:
            self._parent[other] = keep

    def names(self) -> dict[Member, Member]:
        return {member: self.find(member) for member in list(self._parent)}
