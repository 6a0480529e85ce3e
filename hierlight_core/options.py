"""The settings of a running pipeline. A default of None leaves the choice to the model's manifest."""

import dataclasses

from hierlight_core.settings import Settings, setting

DEFAULT_MODEL = "visdrone-n"
MAX_OBJECTS = 10_000
SOURCES = "An image, folder or video; a V4L2 device or its number; a URL; a GStreamer pipeline; or flight[:IMAGE]"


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
        "auto is FP16 on a GPU, bfloat16 under OpenVINO on a CPU that has it, and else FP32",
        choices=("auto", "fp32", "fp16"),
    )
    threads: int = setting(0, "Inference threads; 0 uses every core", (0, 1024))


@dataclasses.dataclass(frozen=True)
class DetectorOptions(Settings):
    size: int | None = setting(
        None, "Long side that frames are scaled to; time grows with its square", (32, 4096), kind=int
    )
    proposal_threshold: float = setting(
        0.03, "Least detector score that reaches the cascade; a lower `confidence` lowers it", (0, 1)
    )

    def detector_threshold(self, confidence: float, cascade: bool) -> float:
        """Return the least score of a proposal. The cascade can raise a score, so it is given weaker ones too."""
        return min(self.proposal_threshold, confidence) if cascade else confidence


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
        256, "Most proposals per frame that the cascade examines; this bounds its time", (0, MAX_OBJECTS)
    )


@dataclasses.dataclass(frozen=True)
class OutputOptions(Settings):
    confidence: float | None = setting(None, "Least final score", (0, 1), kind=float)
    iou: float = setting(0.5, "Overlap above which the weaker of two boxes of one class is dropped", (0.05, 1))
    max_detections: int = setting(2000, "Most detections per frame", (1, MAX_OBJECTS))
    hypotheses: int = setting(3, "Most classes that a detection carries", (1, 1000))
    multi_label: bool = setting(
        False, "Report runner-up classes as detections too. Raises AP, but counts objects twice"
    )
    classes: str = setting("", "Comma-separated classes to report; empty reports all")


@dataclasses.dataclass(frozen=True)
class ModelOptions(RuntimeOptions):
    cascade: bool = setting(True, "Run the model's cascade after its detector")


@dataclasses.dataclass(frozen=True)
class PipelineOptions(OutputOptions, CascadeOptions, DetectorOptions, ModelOptions):
    """Everything that `Pipeline.load` takes."""
