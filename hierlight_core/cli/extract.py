"""Save frames of a bag or a video, named by stamp and model-labelled, for correction in CVAT."""

import argparse
import contextlib
from pathlib import Path

from hierlight_core.cli.flags import Faults, add_overwrite, add_settings, check_free
from hierlight_core.options import Excerpt, PipelineOptions

EVERY = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="A bag, a video or a folder")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help='Gets the layout that CVAT calls "YOLO 1.1"'
    )
    add_overwrite(parser)
    add_settings(parser, Excerpt)
    add_settings(parser, PipelineOptions, skip=("track", "track_memory"))
    parser.set_defaults(every=EVERY)
    parser.epilog = f"Here --every defaults to {EVERY}."


def run(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm

    from hierlight_core.datasets.cvat import write_cvat
    from hierlight_core.frames.sources import open_source, read_ahead
    from hierlight_core.inference.stock import open_model
    from hierlight_core.pipeline import Pipeline

    options, faults = PipelineOptions.pick(vars(arguments)), Faults()
    with contextlib.closing(open_source(arguments.source, Excerpt.pick(vars(arguments)))) as source:
        check_free(arguments.out, arguments.overwrite)
        pipeline = Pipeline(open_model(options.model), options)
        frames = tqdm(read_ahead(source, faults.add), unit=" frames", leave=False, disable=None)
        count = write_cvat(
            arguments.out, pipeline.class_names, ((frame, pipeline(frame.image)) for frame in frames), faults.add
        )
    print(f"wrote {count} model-labelled frames to {arguments.out}; correct them before you score or train")
    faults.finish()
