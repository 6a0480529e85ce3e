"""Translate the class names of any detector into a model's classes."""

import math
from collections.abc import Sequence

import numpy as np

from hierlight_core.boxes import Boxes
from hierlight_core.detections import Detections
from hierlight_core.errors import HierLightError
from hierlight_core.hierarchy.tree import Tree

MAX_UNKNOWN = 2000


class ClassMap:
    """Names match in any letter case, and a group of `tree` stands for its classes.

    `rules` adds to that, as in `person=pedestrian|people, 2=car`. With `groups` false, groups are skipped: a
    stage lists them beside their classes. Any other name becomes a column of its own, after the model's.
    """

    def __init__(self, classes: tuple[str, ...] = (), tree: Tree | None = None, rules: str = "", groups: bool = True):
        self.classes = classes
        ours = {
            node.name.casefold(): [classes.index(leaf) for leaf in node.leaves] if groups else []
            for node in (tree.inner_nodes() if tree else [])
        }
        ours |= {name.casefold(): [label] for label, name in enumerate(classes)}
        self._columns = dict(ours)
        for rule in filter(str.strip, rules.split(",")):
            theirs, equals, targets = rule.partition("=")
            names = [name.strip().casefold() for name in targets.split("|")]
            if not equals or not set(names) <= set(ours):
                raise HierLightError(
                    f"class_map: {rule.strip()!r} must read THEIRS=OURS, where ours are {', '.join(classes)}"
                )
            self._columns[theirs.strip().casefold()] = [column for name in names for column in ours[name]]

    def detections(self, boxes: Boxes, hypotheses: Sequence[tuple[int, str, float]]) -> Detections:
        """Build detections from hypotheses of row, name and score."""
        columns = {name: self._columns.get(name.casefold()) for _, name, _ in hypotheses}
        unknown = [name for name, known in columns.items() if known is None]
        if len(unknown) > MAX_UNKNOWN:
            raise HierLightError(f"a message has {len(unknown)} unknown classes, over the limit of {MAX_UNKNOWN}")
        if not all(math.isfinite(score) for _, _, score in hypotheses):
            raise HierLightError("a message has a score that is not finite")
        columns |= {name: [column] for column, name in enumerate(unknown, len(self.classes))}
        names = (*self.classes, *unknown) or ("",)
        probabilities = np.zeros((len(boxes), len(names)), np.float32)
        cells = [(row, column, score) for row, name, score in hypotheses for column in columns[name] or ()]
        table = np.array(cells).reshape(-1, 3)
        np.maximum.at(probabilities, (table[:, 0].astype(int), table[:, 1].astype(int)), table[:, 2].clip(max=1))
        return Detections(boxes, probabilities, names)
