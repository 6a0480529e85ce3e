"""One row per confirmed track, and totals per class."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from hierlight_core.detections import Detections
from hierlight_core.frames.frame import Frame

CONFIRMED = 3  # sightings


class Census:
    def __init__(self) -> None:
        self._rows: dict[int, dict[str, Any]] = {}

    def counting(self, results: Iterable[tuple[Frame, Detections]]) -> Iterator[tuple[Frame, Detections]]:
        """Pass the results on, taking note of each."""
        for frame, detections in results:
            self.add(frame.name, detections)
            yield frame, detections

    def add(self, frame: str | int, detections: Detections) -> None:
        assert detections.track_ids is not None
        for track, label, score in zip(
            detections.track_ids.tolist(), detections.labels, detections.scores.tolist(), strict=True
        ):
            row = self._rows.setdefault(track, {"track_id": track, "first": frame, "sightings": 0, "score": 0.0})
            row.update(
                category=detections.class_names[label],
                last=frame,
                sightings=row["sightings"] + 1,
                score=max(row["score"], round(score, 4)),
            )

    def plain(self) -> dict[str, Any]:
        confirmed = [row for row in self._rows.values() if row["sightings"] >= CONFIRMED]
        return {"totals": dict(Counter(row["category"] for row in confirmed).most_common()), "tracks": confirmed}
