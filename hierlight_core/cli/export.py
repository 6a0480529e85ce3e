"""Write a model's ONNX graphs anew from its weights, INT8 included, or build its TensorRT engines before flight."""

import argparse
from pathlib import Path

from hierlight_core.cli.flags import add_overwrite, add_settings
from hierlight_core.options import FrameOptions, PipelineOptions, RuntimeOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--out", type=Path, metavar="MODEL", help="Write a model folder with new graphs")
    what.add_argument("--engine", action="store_true", help="Fill the engine cache, for the settings below")
    parser.add_argument("--data", type=Path, help="Its training data, to calibrate and score the INT8 graphs anew")
    add_overwrite(parser)
    add_settings(parser, RuntimeOptions, skip=("backend", "threads"))
    add_settings(parser, FrameOptions, skip=("proposal_threshold", "tiles", "tile_scale"))


def run(arguments: argparse.Namespace) -> None:
    from hierlight_core.inference.stock import open_model
    from hierlight_core.model import Model, check_destination
    from hierlight_core.pipeline import Pipeline

    options, frame = PipelineOptions.pick(vars(arguments) | {"backend": "tensorrt"}), FrameOptions.pick(vars(arguments))
    if arguments.engine:
        Pipeline(open_model(options.model), options).detector.prepare(frame.frame_height, frame.frame_width)
        print("the engines are in the cache")
        return
    model = Model.open(options.model)
    check_destination(arguments.out, arguments.overwrite)

    from hierlight_core.training.export import export_model
    from hierlight_core.training.quantisation import with_int8
    from hierlight_core.training.scores import with_scores
    from hierlight_core.training.splits import Splits

    model = export_model(model)
    if arguments.data:
        splits = Splits.read(arguments.data, model)
        splits.check_classes(model)
        model = with_scores(with_int8(model, splits), splits.validation)
    model.save(arguments.out)
    print(f"wrote {arguments.out}")
