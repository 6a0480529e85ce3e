"""Score several entrants on the same frames and classes."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from hierlight_core.datasets import Dataset
from hierlight_core.detections import Detections
from hierlight_core.errors import HierLightError
from hierlight_core.evaluation.entrants import Entrant
from hierlight_core.evaluation.matching import Tally, confusion, threshold_index
from hierlight_core.evaluation.precision import Precision, average_precision
from hierlight_core.options import ScoringOptions

WORST = 6


@dataclasses.dataclass(frozen=True)
class Verdict:
    """The confusion and the worst images are at `threshold`, which is where its macro-F1 on these frames is best."""

    name: str
    results: list[Detections]
    precision: Precision
    threshold: float
    f1: float
    confusion: list[list[int]]
    worst: list[tuple[int, int, int]]  # sample, missed labels, false boxes
    latency_ms: dict[str, float]
    dropped: int
    unmatched: list[str]


@dataclasses.dataclass(frozen=True)
class Assessment:
    dataset: Dataset
    protocol: str
    verdicts: list[Verdict]
    left_out: int  # images that a model was trained or calibrated on
    unscored: list[str]  # the data's classes that no model has

    def plain(self) -> dict[str, Any]:
        """Return it as JSON's types. The first entrant's figures also stand at the top."""
        names, entrants = [sample.path.stem for sample in self.dataset.samples], []
        for verdict in self.verdicts:
            own = {name: value for name, value in vars(verdict).items() if name not in ("results", "precision")}
            worst = [{"image_id": names[row], "missed": missed, "false": false} for row, missed, false in verdict.worst]
            entrants.append(dataclasses.asdict(verdict.precision) | own | {"worst": worst})
        shared = {"protocol": self.protocol, "images": len(names), "left_out": self.left_out, "unscored": self.unscored}
        return entrants[0] | shared | {"class_names": self.dataset.class_names, "models": entrants}

    def rows(self) -> list[list[str]]:
        """Return a table with a header, and a pair of columns per entrant."""

        def pairs(figures: Sequence[dict[str, float]]) -> list[str]:
            return [f"{100 * one[key]:.1f}" for one in figures for key in ("ap50", "ap")]

        scores = [verdict.precision for verdict in self.verdicts]
        rows = [["", "labels", *["AP50", "AP"] * len(scores)]]
        rows += [
            [name, str(row["labels"]), *pairs([score.classes[name] for score in scores])]
            for name, row in scores[0].classes.items()
        ]
        rows += [[f"{size} objects", "", *pairs([score.sizes[size] for score in scores])] for size in scores[0].sizes]
        return [*rows, ["all", str(self.dataset.class_counts().sum()), *pairs([vars(score) for score in scores])]]

    def remarks(self) -> list[str]:
        lines = [f"{len(self.dataset.samples)} images, by the {self.protocol} protocol"]
        if self.left_out:
            lines.append(f"left out {self.left_out} images that were used in training")
        if self.unscored:
            lines.append(f"left out the data's classes that no model has: {', '.join(self.unscored)}")
        for verdict in self.verdicts:
            facts = [f"best F1 {100 * verdict.f1:.1f} at confidence {verdict.threshold:g}"]
            facts += (
                ["latency {median:.1f} ms median, {p95:.1f} ms p95".format(**verdict.latency_ms)]
                if verdict.latency_ms
                else []
            )
            facts += [f"{verdict.dropped} frames dropped, whose objects count as missed"] if verdict.dropped else []
            facts += [f"classes that the data lacks: {', '.join(verdict.unmatched)}"] if verdict.unmatched else []
            lines.append(f"{verdict.name}: {'; '.join(facts)}")
        return lines

    def __str__(self) -> str:
        rows = self.rows()
        width = max(len(row[0]) for row in rows)
        lines = [row[0].ljust(width) + "".join(cell.rjust(8) for cell in row[1:]) for row in rows]
        if len(self.verdicts) > 1:
            lines.insert(0, " " * (width + 8) + "".join(verdict.name[-15:].rjust(16) for verdict in self.verdicts))
        return "\n".join([*lines, "", *self.remarks()])


def assess(dataset: Dataset, entrants: Sequence[Entrant], options: ScoringOptions, left_out: int = 0) -> Assessment:
    """Classes match by name, in any letter case, after `options.rename` on both sides."""
    renames = options.renames()

    def key(name: str) -> str:
        return renames.get(name.casefold(), name).casefold()

    names = {key(name): renames.get(name.casefold(), name) for name in dataset.class_names}
    unscored = []
    if all(entrant.class_names for entrant in entrants):
        known = {key(name) for entrant in entrants for name in entrant.class_names or ()}
        unscored = [names.pop(name) for name in list(names) if name not in known]
    label_of = {name: label for label, name in enumerate(names)}

    def labels(class_names: Sequence[str]) -> np.ndarray:
        return np.array([label_of.get(key(name), -1) for name in class_names])

    merged, verdicts = dataset.relabelled(tuple(names.values()), labels(dataset.class_names)), []
    for entrant in entrants:
        answers = [found for found in entrant.results if found is not None]
        theirs = sorted(
            entrant.class_names or {found.class_names[n] for found in answers for n in np.unique(found.labels)}
        )
        unmatched = [name for name in theirs if key(name) not in label_of]
        if theirs and unmatched == theirs:
            ours = ", ".join(dataset.class_names)
            raise HierLightError(
                f"{entrant.name}: none of {', '.join(theirs)} is among the data's {ours}; see --rename"
            )
        results = []
        for found in entrant.results:
            found = answers[0][:0] if found is None else found
            new = labels(found.class_names)[found.labels]
            results.append(
                Detections.from_labels(found.boxes[new >= 0], new[new >= 0], found.scores[new >= 0], merged.class_names)
            )
        verdicts.append(_verdict(merged, entrant, results, options.protocol, unmatched))
    return Assessment(merged, options.protocol, verdicts, left_out, unscored)


def _verdict(
    dataset: Dataset, entrant: Entrant, results: list[Detections], protocol: str, unmatched: list[str]
) -> Verdict:
    precision, tally = average_precision(dataset, results, protocol, by_size=True), Tally.of(dataset, results)
    threshold = tally.best_threshold()
    at = threshold_index(threshold)
    right = tally.right[:, at].sum(axis=1)
    missed, false = tally.labelled[:, 0].sum(axis=1) - right, tally.found[:, at].sum(axis=1) - right
    rows = [row for row in np.argsort(-missed - false, kind="stable")[:WORST].tolist() if missed[row] + false[row]]
    times = entrant.milliseconds
    return Verdict(
        name=entrant.name,
        results=results,
        precision=precision,
        threshold=threshold,
        f1=float(tally.macro()[2][at]),
        confusion=confusion(dataset, results, threshold).tolist(),
        worst=[(row, int(missed[row]), int(false[row])) for row in rows],
        latency_ms={"median": float(np.median(times)), "p95": float(np.percentile(times, 95))} if len(times) else {},
        dropped=sum(found is None for found in entrant.results),
        unmatched=unmatched,
    )
