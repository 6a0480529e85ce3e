"""Find small objects in drone images and tell look-alikes apart. This package never imports ROS."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from hierlight_core.errors import HierLightError

if TYPE_CHECKING:
    from hierlight_core.detections import Detections
    from hierlight_core.pipeline import Pipeline

# OpenCV and its FFmpeg would print their own lines about a bad file, beside ours. They read these as they load.
os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")

__version__ = "0.1.0"
__all__ = ["Detections", "HierLightError", "Pipeline"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `hierlight --help` loads neither NumPy nor OpenCV."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{name.lower()}"), name)
