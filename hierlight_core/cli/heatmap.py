"""Draw where detectors respond in an image, side by side, as in Figure 1 of the detector paper."""

import argparse
from pathlib import Path

from hierlight_core.cli.flags import add_models, add_overwrite, add_settings, check_free
from hierlight_core.errors import HierLightError
from hierlight_core.options import DEFAULT_MODEL, DetectorOptions, RuntimeOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", type=Path, metavar="IMAGE")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.png")
    add_models(parser)
    add_overwrite(parser)
    add_settings(parser, DetectorOptions, skip=("proposal_threshold", "tiles", "tile_scale"))


def run(arguments: argparse.Namespace) -> None:
    import numpy as np

    from hierlight_core.frames.drawing import overlay_heat
    from hierlight_core.frames.images import SUFFIXES, read_image, write_image
    from hierlight_core.inference.detector import Detector
    from hierlight_core.inference.runtime import Runtime
    from hierlight_core.model import Model

    image, size = read_image(arguments.image), DetectorOptions.pick(vars(arguments)).size
    if arguments.out.suffix.lower() not in SUFFIXES:
        raise HierLightError(f"{arguments.out}: must end in one of {', '.join(SUFFIXES)}")
    check_free(arguments.out, arguments.overwrite)
    detectors = (
        Detector(Runtime(Model.open(name), RuntimeOptions()), size) for name in arguments.models or [DEFAULT_MODEL]
    )
    write_image(arguments.out, np.hstack([overlay_heat(image, detector.heat(image)) for detector in detectors]))
