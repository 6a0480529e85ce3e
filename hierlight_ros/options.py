"""The parameters of each node. This module imports no ROS."""

import dataclasses

from hierlight_core.errors import HierLightError
from hierlight_core.options import (
    DEFAULT_MODEL,
    SOURCES,
    CascadeOptions,
    Excerpt,
    FrameOptions,
    GroundOptions,
    ModelOptions,
    MountOptions,
    OutputOptions,
    RuntimeOptions,
    ScoringOptions,
    TileOptions,
    TrackerOptions,
)
from hierlight_core.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class NodeOptions(Settings):
    black_hot: bool = setting(False, "Invert mono16 images, for a thermal camera whose counts fall with heat")
    autostart: bool = setting(True, "Configure and activate without waiting for a lifecycle manager")


@dataclasses.dataclass(frozen=True)
class SourceOptions(Settings):
    source: str = setting("", SOURCES)


@dataclasses.dataclass(frozen=True)
class GraphOptions(ModelOptions, SourceOptions):
    """What decides which nodes there are."""


@dataclasses.dataclass(frozen=True)
class CameraNodeOptions(NodeOptions, Excerpt, SourceOptions):
    rate: float | None = setting(
        None, "Frames a second for files; auto is a recording's own rate, and 5 for stills", (0.01, 1000), kind=float
    )
    loop: bool = setting(True, "Start files again at their end")
    frame_id: str = setting("camera_optical_frame", "The optical frame in the headers")
    calibration: str = setting("", "A camera_calibration YAML file; it is rescaled to the frames")
    field_of_view: float | None = setting(
        None, "Horizontal degrees, where there is no calibration file", (1, 179), kind=float
    )
    capture_latency: float = setting(0.0, "Seconds from exposure to arrival, taken off each stamp", (0, 10))
    timeout: float = setting(5.0, "Seconds without a frame before a stream is reopened", (0.1, 600))


@dataclasses.dataclass(frozen=True)
class DetectorNodeOptions(NodeOptions, OutputOptions, FrameOptions, RuntimeOptions):
    last: bool = setting(
        True, "Publish `detections`. False when stages or a tracker follow; launch and `pipeline_node` set it"
    )


@dataclasses.dataclass(frozen=True)
class StageNodeOptions(NodeOptions, OutputOptions, CascadeOptions, TileOptions, RuntimeOptions):
    last: bool = setting(True, "At the deepest level, publish `detections`. False when a tracker follows")
    level: int = setting(1, "The level of the tree, from 1; launch and `pipeline_node` set it", (1, 64))
    class_map: str = setting("", "Another detector's classes in ours, as in `person=pedestrian|people, 2=car`")
    history_megabytes: int = setting(256, "Memory for frames that wait for their detections", (1, 65536))


@dataclasses.dataclass(frozen=True)
class TrackerNodeOptions(NodeOptions, TrackerOptions, OutputOptions, TileOptions, ModelOptions):
    """It follows the model's deepest stage or, with no cascade, the detector."""


@dataclasses.dataclass(frozen=True)
class LocatorNodeOptions(NodeOptions, GroundOptions, MountOptions):
    world_frame: str = setting("map", "The frame, with z up, in which TF is asked for the camera's pose")
    pose_tolerance: float = setting(0.1, "Seconds from a frame's stamp within which there must be a pose", (0, 10))
    log_file: str = setting("", "A file to append each confirmed track to, as a line of GeoJSON")


@dataclasses.dataclass(frozen=True)
class VisualizerNodeOptions(NodeOptions):
    link_kbits: float = setting(
        800.0, "Most kbit/s on `annotated/compressed`; frames are skipped to keep to it", (1, 1e6)
    )
    link_width: int = setting(640, "Width of its pictures", (16, 8192))


@dataclasses.dataclass(frozen=True)
class BagOptions(Settings):
    bag: str = setting("", "The bag to replay")
    data: str = setting("", "Its frames' labels, named by stamp; by default, the bag's own /truth")
    result_timeout: float = setting(10.0, "Seconds to wait for a frame's result before it counts as lost", (0.01, 3600))


@dataclasses.dataclass(frozen=True)
class ReplayOptions(ScoringOptions, Excerpt, BagOptions):
    model: str = setting(DEFAULT_MODEL, "The graph's model, whose training images are not scored")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.bag:
            raise HierLightError("bag is empty; name one, as in `bag:=flight_7`")


NODE_OPTIONS: dict[str, type[NodeOptions]] = {
    "camera_node": CameraNodeOptions,
    "detector_node": DetectorNodeOptions,
    "stage_node": StageNodeOptions,
    "tracker_node": TrackerNodeOptions,
    "locator_node": LocatorNodeOptions,
    "visualizer_node": VisualizerNodeOptions,
}
PER_NODE = ("last", "level")
# What a running node accepts a new value for
LIVE = frozenset([*OutputOptions.specs(), *CascadeOptions.specs(), "proposal_threshold"])
