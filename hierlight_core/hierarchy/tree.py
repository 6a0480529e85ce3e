"""A tree whose leaves are the classes. Its JSON is nested {"name": …, "children": […]}."""

from __future__ import annotations  # Python 3.10 cannot resolve a quoted name inside tuple[…]

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from hierlight_core.errors import HierLightError
from hierlight_core.files import atomic

ROOT = "all"


class Tree(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    name: str
    children: tuple[Tree, ...] = ()

    @classmethod
    def flat(cls, classes: Sequence[str]) -> Tree:
        return cls(unused_name(ROOT, classes), tuple(cls(name) for name in sorted(classes)))

    @classmethod
    def read(cls, path: Path, classes: Sequence[str]) -> Tree:
        """Read a tree that a user may have written, and check it against `classes`."""
        try:
            tree = msgspec.convert(json.loads(path.read_bytes()), cls)
        except (ValueError, msgspec.ValidationError, RecursionError) as error:
            raise HierLightError(f"{path}: not a tree: {error}") from error
        tree.check(classes, str(path))
        return tree

    def write(self, path: Path) -> None:
        with atomic(path) as scratch:
            scratch.write_bytes(msgspec.json.format(msgspec.json.encode(self)) + b"\n")

    def check(self, classes: Sequence[str], origin: str) -> None:
        """Refuse a tree unless its leaves are exactly `classes` and no name occurs twice."""
        faults = {
            "names these more than once": [
                name for name, n in Counter(node.name for node in self.walk()).items() if n > 1
            ],
            "has leaves that are not classes": sorted(set(self.leaves) - set(classes)),
            "lacks these classes": sorted(set(classes) - set(self.leaves)),
            "needs a group above its only class": [] if self.children else [self.name],
        }
        for fault, names in faults.items():
            if names:
                raise HierLightError(f"{origin}: the tree {fault}: {', '.join(names)}")

    def walk(self) -> Iterator[Tree]:
        """Yield every node, parents before their children."""
        yield self
        for child in self.children:
            yield from child.walk()

    def inner_nodes(self) -> list[Tree]:
        return [node for node in self.walk() if node.children]

    @property
    def leaves(self) -> list[str]:
        return [node.name for node in self.walk() if not node.children]

    @property
    def depth(self) -> int:
        return max((1 + child.depth for child in self.children), default=0)

    @property
    def digest(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:16]

    def level(self, depth: int) -> list[Tree]:
        """Return the nodes `depth` steps down, and the leaves above them: together they hold every class once."""
        if depth == 0 or not self.children:
            return [self]
        return [node for child in self.children for node in child.level(depth - 1)]

    def __str__(self) -> str:
        lines = [self.name]
        for child in self.children:
            branch, stem = ("└── ", "    ") if child is self.children[-1] else ("├── ", "│   ")
            first, *rest = str(child).splitlines()
            lines += [branch + first, *(stem + line for line in rest)]
        return "\n".join(lines)


def unused_name(name: str, classes: Sequence[str]) -> str:
    """Return a name for a group that no class has."""
    while name in classes:
        name += " group"
    return name
