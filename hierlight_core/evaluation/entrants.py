"""Whose detections are scored: a model's, a results file's or a bag's."""

import dataclasses
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from hierlight_core.datasets import Dataset
from hierlight_core.datasets.bag import TRUTH_TOPIC
from hierlight_core.detections import Detections
from hierlight_core.errors import HierLightError
from hierlight_core.evaluation.results import read_results
from hierlight_core.pipeline import Pipeline
from hierlight_core.wire.bag import DETECTIONS, Bag, is_bag
from hierlight_core.wire.cdr import Reader
from hierlight_core.wire.class_map import ClassMap
from hierlight_core.wire.detections import decode_detections

MAX_LATENCY = 60_000  # ms; more means that the recorder and the stamps kept different clocks


@dataclasses.dataclass(frozen=True)
class Entrant:
    name: str
    results: Sequence[Detections | None]  # one per sample; None for a frame that got no answer
    milliseconds: Sequence[float] = ()
    class_names: tuple[str, ...] | None = None  # all that it can report, where that is known


def run_models(pipelines: Sequence[Pipeline], dataset: Dataset) -> list[Entrant]:
    """Run all on each frame in turn. The times are from array to boxes, and leave out compiling."""
    results: list[list[Detections]] = [[] for _ in pipelines]
    times: list[list[float]] = [[] for _ in pipelines]
    for image in tqdm(dataset.images(), total=len(dataset.samples), unit=" images", leave=False, disable=None):
        for pipeline, found, taken in zip(pipelines, results, times, strict=True):
            pipeline.detector.prepare(*image.shape[:2])
            start = time.perf_counter()
            found.append(pipeline(image))
            taken.append(1000 * (time.perf_counter() - start))
    return [
        Entrant(p.options.model, found, taken, p.class_names)
        for p, found, taken in zip(pipelines, results, times, strict=True)
    ]


def read_entrant(path: Path, dataset: Dataset, topic: str = "") -> Entrant:
    """Read a COCO results list, or a bag's Detection2DArray topic."""
    if not is_bag(path):
        return Entrant(path.name, read_results(path, dataset))
    with Bag(path) as bag:
        topics = bag.topics(DETECTIONS)
        final = [name for name in topics if name != TRUTH_TOPIC and "/stage_" not in name]
        topic = bag.choose(topic or (final[0] if len(final) == 1 else ""), DETECTIONS, besides=TRUTH_TOPIC)
        return from_messages(f"{path.name} {topic}", bag.messages(topic), dataset)


def from_messages(name: str, messages: Iterable[tuple[int, bytes]], dataset: Dataset) -> Entrant:
    """Match messages, each with its time of arrival, to the labelled frames by stamp. The others are never decoded."""
    rows = {sample.stamp: row for row, sample in enumerate(dataset.samples)}
    if None in rows or len(rows) < len(dataset.samples):
        raise HierLightError(
            f"{dataset.samples[0].path.parent}: its images are not named by stamp; see `hierlight extract`"
        )
    results: list[Detections | None] = [None] * len(rows)
    delays = []
    for arrival, content in messages:
        stamp = Reader(content).header().nanoseconds
        if stamp in rows and results[rows[stamp]] is None:
            results[rows[stamp]] = decode_detections(content, ClassMap())[1]
            delays.append((arrival - stamp) / 1e6)
    if not delays:
        raise HierLightError(
            f"{name}: no message has the stamp of a labelled frame, such as {dataset.samples[0].stamp}"
        )
    return Entrant(name, results, delays if 0 < np.median(delays) < MAX_LATENCY else ())
