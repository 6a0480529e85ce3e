"""The settings of a running pipeline. A default of None leaves the choice to the model's manifest."""

import dataclasses
import math
from collections.abc import Iterable, Iterator
from typing import TypeVar

from hierlight_core.errors import HierLightError
from hierlight_core.settings import Settings, setting

T = TypeVar("T")
DEFAULT_MODEL = "visdrone-edge"
MAX_OBJECTS = 10_000
WEAK_PROPOSAL = 0.05
SCORING_CONFIDENCE = 0.001  # AP is the area under the whole curve, so nearly nothing may be cut off
SOURCES = "An image, folder, video or bag; a V4L2 device or its number; a URL; a GStreamer pipeline; or flight[:IMAGE]"


@dataclasses.dataclass(frozen=True)
class RuntimeOptions(Settings):
    model: str = setting(DEFAULT_MODEL, "A model folder, a shipped model's name, or an Ultralytics .onnx export")
    backend: str = setting(
        "auto",
        "auto takes the first that is installed and has its hardware",
        choices=("auto", "tensorrt", "cuda", "openvino", "onnxruntime"),
    )
    precision: str = setting(
        "auto",
        "auto is fp16 on a GPU. On a CPU it is int8 where that loses at most 1 AP50 and is faster, and else bf16, "
        "which is FP32 unless both the CPU and the back end have bfloat16",
        choices=("auto", "fp32", "bf16", "fp16", "int8"),
    )
    threads: int = setting(0, "Inference threads; 0 uses every core", (0, 1024))


@dataclasses.dataclass(frozen=True)
class TileOptions(Settings):
    size: int | None = setting(
        None, "Long side that frames are scaled to; time grows with its square", (32, 4096), kind=int
    )
    tiles: bool = setting(False, "Also detect in overlapping tiles, where a frame is larger than one")
    tile_scale: float = setting(1.0, "A tile is scaled by this; its long side is `size` over it", (0.1, 4))


@dataclasses.dataclass(frozen=True)
class DetectorOptions(TileOptions):
    proposal_threshold: float | None = setting(
        None,
        f"Least score for which the detector makes a box. auto is `confidence`, and at most {WEAK_PROPOSAL} before a "
        "cascade or a tracker",
        (0, 1),
        kind=float,
    )

    def detector_threshold(self, confidence: float, followed: bool) -> float:
        """Return the least score of a proposal. A cascade or a tracker that follows is given weaker ones too."""
        if self.proposal_threshold is not None:
            return self.proposal_threshold
        return min(WEAK_PROPOSAL, confidence) if followed else confidence


@dataclasses.dataclass(frozen=True)
class FrameOptions(DetectorOptions):
    """Compiling for a new aspect takes a moment on a CPU and minutes in TensorRT, so it is best done before flight."""

    frame_width: int = setting(1920, "Width of the frames to prepare for; only the aspect matters", (1, 32000))
    frame_height: int = setting(1080, "Height of the frames to prepare for", (1, 32000))


@dataclasses.dataclass(frozen=True)
class CascadeOptions(Settings):
    routing: str = setting(
        "soft", "soft follows every likely branch; hard follows only the best", choices=("soft", "hard")
    )
    budget: int = setting(
        128, "Most proposals per frame or tile that the cascade examines, the most doubtful first", (0, MAX_OBJECTS)
    )


@dataclasses.dataclass(frozen=True)
class OutputOptions(Settings):
    confidence: float | None = setting(None, "Least final score", (0, 1), kind=float)
    iou: float = setting(0.5, "Overlap above which the weaker of two boxes of like classes is dropped", (0.05, 1))
    max_detections: int = setting(2000, "Most detections per frame or tile", (1, MAX_OBJECTS))
    hypotheses: int = setting(3, "Most classes that a detection carries", (1, 1000))
    multi_label: bool = setting(
        False, "Report runner-up classes as detections too. Raises AP, but counts objects twice"
    )
    classes: str = setting("", "Comma-separated classes to report; empty reports all")


@dataclasses.dataclass(frozen=True)
class TrackerOptions(Settings):
    track_memory: float = setting(2.0, "Seconds that a track is kept while its object is not seen", (0, 600))


@dataclasses.dataclass(frozen=True)
class ModelOptions(RuntimeOptions):
    cascade: bool = setting(True, "Run the model's cascade after its detector")
    track: bool | None = setting(
        None, "Follow objects between frames; auto does so for video and cameras, not for stills or arrays", kind=bool
    )


@dataclasses.dataclass(frozen=True)
class PipelineOptions(TrackerOptions, OutputOptions, CascadeOptions, DetectorOptions, ModelOptions):
    """Everything that `Pipeline.load` takes."""


@dataclasses.dataclass(frozen=True)
class Excerpt(Settings):
    """Which part of a recording to use."""

    topic: str = setting("", "The bag's topic, where it has several of the type")
    start: float = setting(0.0, "Seconds into a bag or a video at which to start", (0, math.inf))
    end: float | None = setting(None, "Seconds into it at which to stop", (0, math.inf), kind=float)
    every: int = setting(1, "Take every Nth frame", (1, math.inf))

    @property
    def whole(self) -> bool:
        return (self.start, self.end, self.every) == (0, None, 1)

    def of(self, items: Iterable[tuple[float, T]]) -> Iterator[tuple[int, T]]:
        """Given each item with its seconds, yield those of the excerpt with their index among all."""
        inside = 0
        for index, (seconds, item) in enumerate(items):
            if self.end is not None and seconds >= self.end:
                return
            if seconds >= self.start:
                if inside % self.every == 0:
                    yield index, item
                inside += 1


@dataclasses.dataclass(frozen=True)
class ScoringOptions(Settings):
    protocol: str = setting(
        "coco", "visdrone follows the rules of VisDrone's own toolkit", choices=("coco", "visdrone")
    )
    rename: str = setting(
        "", "Renames classes of both the labels and the detections, as in `pedestrian=person, people=person`"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.renames()

    def renames(self) -> dict[str, str]:
        rules = [[name.strip() for name in rule.split("=")] for rule in self.rename.split(",") if rule.strip()]
        if not all(len(rule) == 2 and all(rule) for rule in rules):
            raise HierLightError(f"rename is {self.rename!r}, but must read OLD=NEW, OLD=NEW and so on")
        return {old.casefold(): new for old, new in rules}


@dataclasses.dataclass(frozen=True)
class RecordOptions(Settings):
    storage: str = setting("mcap", "The bag's format", choices=("mcap", "sqlite3"))
    compressed: bool = setting(False, "Write CompressedImage: a JPEG file as it is, and anything else as PNG")
    rate: float = setting(5.0, "Frames a second", (0.001, 1000))


@dataclasses.dataclass(frozen=True)
class GroundOptions(Settings):
    ground_height: float = setting(0.0, "The ground's z in the world frame, in metres", (-1e5, 1e5))
    ground_error: float = setting(1.0, "Standard deviation of that height", (0, 1e4))
    position_error: float = setting(
        1.5, "Standard deviation of the camera's position on each axis, in metres", (0, 1e4)
    )
    attitude_error: float = setting(1.0, "Standard deviation of its attitude about each axis, in degrees", (0, 90))


@dataclasses.dataclass(frozen=True)
class MountOptions(Settings):
    mount_x: float = setting(0.0, "Metres from the airframe's origin forward to the camera", (-100, 100))
    mount_y: float = setting(0.0, "Metres to the left", (-100, 100))
    mount_z: float = setting(0.0, "Metres up", (-100, 100))
    mount_roll: float = setting(0.0, "Degrees about the camera's line of sight", (-360, 360))
    mount_pitch: float = setting(
        90.0, "Degrees down from ahead; 90 looks straight down, with the nose at the picture's top", (-360, 360)
    )
    mount_yaw: float = setting(0.0, "Degrees to the left of ahead", (-360, 360))
    gimbal: str = setting(
        "none",
        "What the yaw on `gimbal` counts from. Its attitude then replaces the mount's angles",
        choices=("none", "heading", "north"),
    )
