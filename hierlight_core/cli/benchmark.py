"""Time each step on each back end of this machine."""

import argparse
import contextlib
import dataclasses
import itertools
import json
import sys

from hierlight_core.cli.flags import add_settings
from hierlight_core.errors import HierLightError
from hierlight_core.options import SOURCES, PipelineOptions

FRAMES = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", nargs="?", default="flight", help=f"{SOURCES} (default: flight)")
    parser.add_argument("--json", action="store_true", help="Print JSON")
    add_settings(parser, PipelineOptions)
    parser.epilog = "Unless --backend names one, every back end that can run here is timed."


def run(arguments: argparse.Namespace) -> None:
    from hierlight_core.evaluation.speed import step_milliseconds
    from hierlight_core.frames.sources import open_source
    from hierlight_core.inference.backends import usable_backends
    from hierlight_core.inference.stock import open_model
    from hierlight_core.pipeline import Pipeline

    def refuse(error: HierLightError) -> None:
        raise error

    options = PipelineOptions.pick(vars(arguments))
    model = open_model(options.model)
    with contextlib.closing(open_source(arguments.source)) as source:
        images = [frame.image for frame in itertools.islice(source.frames(refuse), FRAMES)]
    images = list(itertools.islice(itertools.cycle(images), FRAMES))
    results, refusals = {}, []
    for backend in usable_backends() if options.backend == "auto" else [options.backend]:
        try:
            results[backend] = step_milliseconds(Pipeline(model, dataclasses.replace(options, backend=backend)), images)
        except HierLightError as error:
            refusals.append(error)
    if not results:
        raise refusals[0]
    for refusal in refusals:
        print(refusal, file=sys.stderr)

    if arguments.json:
        print(json.dumps(results))
        return
    print(f"{model.name}, median ms on {images[0].shape[1]}×{images[0].shape[0]} frames")
    print(" " * 12 + "".join(f"{name:>11}" for name in [*next(iter(results.values())), "frames/s"]))
    for backend, times in results.items():
        print(f"{backend:12}" + "".join(f"{value:11.1f}" for value in [*times.values(), 1000 / times["total"]]))
