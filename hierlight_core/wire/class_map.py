"""Translate the class names of any detector into a model's classes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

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

    def detections(
        self,
        boxes: Boxes,
        names: Sequence[str],
        rows: NDArray[np.intp],
        labels: NDArray[np.intp],
        scores: NDArray[np.float64],
    ) -> Detections:
        """Build detections from hypotheses: each has a row, a label that indexes `names`, and a score."""
        unknown = [name for name in names if name.casefold() not in self._columns]
        if len(unknown) > MAX_UNKNOWN:
            raise HierLightError(f"a message has {len(unknown)} unknown classes, over the limit of {MAX_UNKNOWN}")
        class_names = (*self.classes, *unknown) or ("",)
        probabilities = np.zeros((len(boxes), len(class_names)), np.float32)
        for label, name in enumerate(names):
            own = labels == label
            for column in (
                [len(self.classes) + unknown.index(name)] if name in unknown else self._columns[name.casefold()]
            ):
                probabilities[rows[own], column] = np.maximum(probabilities[rows[own], column], scores[own].clip(max=1))
        return Detections(boxes, probabilities, class_names)
