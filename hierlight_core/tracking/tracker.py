"""ByteTrack's association on arrays, with camera motion taken out and time taken from the stamps.

Strong detections are matched first and may start tracks. Weak ones only keep a track alive, and are not reported.
"""

import dataclasses
import time

import numpy as np
from numpy.typing import NDArray

from hierlight_core import boxes
from hierlight_core.boxes import Boxes
from hierlight_core.detections import Detections
from hierlight_core.frames.images import Image
from hierlight_core.inference.selection import Selector
from hierlight_core.inference.suppression import Rows, overlapping_pairs
from hierlight_core.options import TrackerOptions
from hierlight_core.tracking.motion import CameraMotion

WEAK = 0.5  # of the confidence: the least score that can continue a track
LEAST_OVERLAP = 0.15  # of the two boxes, once both are widened
MARGIN, MARGIN_PIXELS = 0.25, 2  # by which they are: a small object moves its own length between frames
GAIN = 0.4  # of a step's surprise that goes into the velocity
MEAN_GAIN = 0.2  # of a frame in a track's running means
ECHO_INSIDE, ECHO_SCORE, ECHO_PRESENCE = 0.5, 0.8, 0.8  # an echo is more inside a track, and less sure and steady
MEMORY = 0.95  # of a track's class evidence that outlasts a sighting


@dataclasses.dataclass(frozen=True)
class _Tracks:
    ids: NDArray[np.int64]
    boxes: Boxes
    velocities: NDArray[np.float32]  # pixels a second, over the ground
    unseen: NDArray[np.float64]  # seconds
    sightings: NDArray[np.int64]
    scores: NDArray[np.float32]  # a running mean
    presence: NDArray[np.float32]  # a running mean of whether a frame had a strong box of it
    evidence: NDArray[np.float32]

    def __getitem__(self, rows: NDArray[np.generic]) -> "_Tracks":
        return _Tracks(*(column[rows] for column in vars(self).values()))

    @classmethod
    def born(cls, ids: NDArray[np.int64], found: Detections, presence: float = 1) -> "_Tracks":
        count = len(ids)
        return cls(
            ids,
            found.boxes,
            np.zeros((count, 2), np.float32),
            np.zeros(count),
            np.ones(count, np.int64),
            found.scores,
            np.full(count, presence, np.float32),
            found.probabilities,
        )

    def __add__(self, other: "_Tracks") -> "_Tracks":
        return _Tracks(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


class Tracker:
    """The last step where there is tracking: it selects, and gives each detection its track's id and class."""

    def __init__(self, selector: Selector, options: TrackerOptions, first_id: int = 1):
        self.selector, self.options, self._next_id = selector, options, first_id
        self._motion = CameraMotion()
        self._tracks: _Tracks | None = None
        self._names: tuple[str, ...] = ()
        self._stamp: float | None = None
        self._arrival = 0.0

    def __call__(
        self, image: Image | None, detections: Detections, seconds: float | None, passes: int = 1
    ) -> Detections:
        """`seconds` is the frame's stamp. Where it is missing or repeats, the time of this call stands in."""
        found = self.selector.distinct(detections, WEAK * self.selector.confidence)
        strong, step = found.scores >= self.selector.confidence, self._step(seconds)
        motion = None if image is None else self._motion(image)
        if self._tracks is None or step < 0 or found.class_names != self._names:
            self._tracks, self._names = _Tracks.born(np.empty(0, np.int64), found[:0]), found.class_names
        tracks = self._predicted(self._tracks, max(step, 0), motion)

        old, new = _match(tracks, found, strong)
        matched, seen = tracks[old], found[new]
        # A box that scores less than its track usually does is often a part of the object, so it moves the track less.
        weights = (seen.scores / matched.scores).clip(max=1)[:, None]
        corners = matched.boxes + weights * (seen.boxes - matched.boxes)
        surprise = (boxes.centres(corners) - boxes.centres(matched.boxes)) / matched.unseen[:, None].clip(min=0.02)
        # Between frames with nothing in common a match may be chance, so it teaches neither velocity nor class.
        trust = motion is not None or image is None
        velocities = (matched.velocities + GAIN * surprise).astype(np.float32)
        evidence = MEMORY * trust * matched.evidence + seen.probabilities
        scores = matched.scores + MEAN_GAIN * (seen.scores - matched.scores)
        presence, sightings = (matched.presence + MEAN_GAIN * strong[new]).astype(np.float32), matched.sightings + 1
        updated = _Tracks(matched.ids, corners, velocities, np.zeros(len(old)), sightings, scores, presence, evidence)

        fresh = np.setdiff1d(np.flatnonzero(strong), new, assume_unique=True)
        born = _Tracks.born(self._next_id + np.arange(len(fresh)), found[fresh], presence=motion is None)
        self._next_id += len(fresh)
        current = (updated + born)[np.argsort(np.append(new, fresh))]
        self._tracks = current + tracks[np.delete(np.arange(len(tracks.ids)), old)]

        rows = np.sort(np.append(new, fresh))
        shares = current.evidence / current.evidence.max(axis=1, keepdims=True)
        tracked = Detections(found.boxes[rows], shares * found.scores[rows, None], found.class_names, current.ids)
        shown = strong[rows]
        if motion is not None:
            shown[shown] = ~_doubtful(current[shown], tracked[shown], self.selector.confidence)
        return self.selector.reported(tracked[shown], passes)

    def _step(self, seconds: float | None) -> float:
        """Return the time since the last frame; below zero if the stamps jumped back."""
        stamp, arrival, self._stamp, self._arrival = self._stamp, self._arrival, seconds, time.monotonic()
        return self._arrival - arrival if seconds is None or stamp is None or seconds == stamp else seconds - stamp

    def _predicted(self, tracks: _Tracks, step: float, motion: NDArray[np.float64] | None) -> _Tracks:
        # A track gets at least one frame to be found in, however slow the frames are. One sighting earns no more.
        tracks = tracks[
            (tracks.unseen == 0) | ((tracks.unseen + step <= self.options.track_memory) & (tracks.sightings > 1))
        ]
        centres, half, velocities = boxes.centres(tracks.boxes), boxes.sizes(tracks.boxes) / 2, tracks.velocities
        if motion is not None:
            turn, shift = motion[:, :2].T.astype(np.float32), motion[:, 2].astype(np.float32)
            centres, half, velocities = centres @ turn + shift, half * np.hypot(*turn[0]), velocities @ turn
        centres = centres + velocities * min(step, self.options.track_memory)
        moved = np.hstack([centres - half, centres + half]).astype(np.float32)
        unseen, presence = tracks.unseen + max(step, 1e-6), (1 - MEAN_GAIN) * tracks.presence
        return dataclasses.replace(tracks, boxes=moved, velocities=velocities, unseen=unseen, presence=presence)


def _doubtful(tracks: _Tracks, found: Detections, confidence: float) -> NDArray[np.bool_]:
    """Return which sightings to hold back: a barely strong newcomer, and an echo of another track.

    An echo is a second box on an object, such as its upper half. Unlike a rider on a bicycle, it comes and goes.
    """
    doubtful = (tracks.sightings == 1) & (found.scores < min(2 * confidence, (1 + confidence) / 2))
    first, second, overlaps = overlapping_pairs(found.boxes, ECHO_INSIDE / 2)
    areas = boxes.areas(found.boxes)
    nested = boxes.share_of_smaller(areas[first], areas[second], overlaps) > ECHO_INSIDE
    for weaker, surer in ((first[nested], second[nested]), (second[nested], first[nested])):
        echoes = (tracks.presence[weaker] < ECHO_PRESENCE) & (tracks.scores[weaker] < ECHO_SCORE * tracks.scores[surer])
        doubtful[weaker[echoes]] = True
    return doubtful


def _match(tracks: _Tracks, found: Detections, strong: NDArray[np.bool_]) -> tuple[Rows, Rows]:
    """Return the rows of matched tracks and detections: greedily, strong detections first, then by likeness."""
    both = np.concatenate([tracks.boxes, found.boxes])
    margins = MARGIN * np.sqrt(boxes.areas(both))[:, None] + MARGIN_PIXELS
    old, new, overlaps = overlapping_pairs(both + margins * np.array([-1, -1, 1, 1], np.float32), LEAST_OVERLAP)
    across = (old < len(tracks.ids)) & (new >= len(tracks.ids))
    old, new = old[across], new[across] - len(tracks.ids)
    agreement = tracks.evidence[old, found.labels[new]] / tracks.evidence.max(axis=1)[old]
    likeness = overlaps[across] * (0.7 + 0.3 * agreement) / (1 + 0.3 * tracks.unseen[old])
    # Old, sure tracks and sure detections go first, so that a stray duplicate cannot take over a track.
    likeness *= np.minimum(0.5 + tracks.sightings[old] / 20, 1) * tracks.scores[old] * np.sqrt(found.scores[new])
    order = np.argsort(-likeness - strong[new], kind="stable")
    old, new, matches = old[order], new[order], [np.empty((2, 0), np.intp)]
    while len(old):  # a pair is settled once it is the best that is left for both of its sides
        best = np.intersect1d(
            np.unique(old, return_index=True)[1], np.unique(new, return_index=True)[1], assume_unique=True
        )
        matches.append(np.stack([old[best], new[best]]))
        free = ~(np.isin(old, old[best]) | np.isin(new, new[best]))
        old, new = old[free], new[free]
    old, new = np.hstack(matches)
    return old, new
