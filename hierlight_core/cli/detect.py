"""Find objects in an image, a folder, a video or a live source."""

import argparse
import contextlib
import dataclasses
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from hierlight_core.cli.flags import Faults, add_overwrite, add_settings, check_free
from hierlight_core.errors import HierLightError
from hierlight_core.options import SOURCES, Excerpt, PipelineOptions

if TYPE_CHECKING:
    from hierlight_core.detections import Detections
    from hierlight_core.frames.frame import Frame, OnFault, Source
    from hierlight_core.pipeline import Pipeline


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=SOURCES)
    parser.add_argument(
        "--out", type=Path, metavar="FILE.json", help="Where the COCO results list goes (default: stdout)"
    )
    parser.add_argument("--draw", type=Path, metavar="DIR", help="Also write each frame with its boxes, as a JPEG")
    add_overwrite(parser)
    add_settings(parser, Excerpt)
    add_settings(parser, PipelineOptions)


def run(arguments: argparse.Namespace) -> None:
    from hierlight_core.evaluation.results import encode_results
    from hierlight_core.files import atomic
    from hierlight_core.frames.sources import is_tracked, open_source
    from hierlight_core.inference.stock import open_model
    from hierlight_core.pipeline import Pipeline
    from hierlight_core.tracking.census import Census

    options, origin = PipelineOptions.pick(vars(arguments)), Path(arguments.source).resolve()
    options = dataclasses.replace(options, track=is_tracked(arguments.source, options.track))
    census = Census() if options.track else None
    to_file = arguments.out and (arguments.out.is_file() or not arguments.out.exists())
    tracks_file = arguments.out.with_suffix(".tracks.json") if to_file and census else None
    with contextlib.ExitStack() as stack:
        source = stack.enter_context(contextlib.closing(open_source(arguments.source, Excerpt.pick(vars(arguments)))))
        model = open_model(options.model)
        for path in filter(None, (arguments.out, arguments.draw, tracks_file)):
            if path.resolve() == origin or (
                path is arguments.draw and (path / f"{origin.stem}.jpg").resolve() == origin
            ):
                raise HierLightError(f"{path}: writing here would destroy the source; choose another path")
            check_free(path, arguments.overwrite)
        pipeline = Pipeline(model, options)
        out = sys.stdout
        if arguments.out:
            out = stack.enter_context(stack.enter_context(atomic(arguments.out)).open("w", encoding="utf-8"))
        faults = Faults()
        on_fault = faults.add if source.rate else lambda fault: print(fault, file=sys.stderr)
        results = _detect(pipeline, source, arguments.draw, on_fault, faults)
        out.writelines(encode_results(census.counting(results) if census else results))
    if tracks_file and census:
        with atomic(tracks_file) as scratch:
            scratch.write_text(json.dumps(census.plain(), indent=1), encoding="utf-8")
    if census and not faults.count:
        print(
            "tracks:",
            ", ".join(f"{n} {name}" for name, n in census.plain()["totals"].items()) or "none",
            file=sys.stderr,
        )
    faults.finish()


def _detect(
    pipeline: "Pipeline", source: "Source", draw: Path | None, on_fault: "OnFault", faults: Faults
) -> Iterator[tuple["Frame", "Detections"]]:
    from tqdm import tqdm

    from hierlight_core.frames.drawing import annotate
    from hierlight_core.frames.images import write_image
    from hierlight_core.frames.sources import read_ahead

    frames, objects, start = 0, 0, time.perf_counter()
    try:
        for frame in tqdm(read_ahead(source, on_fault), total=source.length, unit=" frames", leave=False, disable=None):
            detections = pipeline(frame.image, frame.seconds)
            if draw:
                write_image(draw / f"{frame.file_stem}.jpg", annotate(frame.image, detections))
            frames, objects = frames + 1, objects + len(detections)
            yield frame, detections
    except KeyboardInterrupt:  # the only end that a live source has; what was found is kept either way
        if source.rate:
            faults.add(HierLightError(f"interrupted after {frames} frames"))
    if not faults.count:
        print(
            f"{objects} detections in {frames} frames, {frames / (time.perf_counter() - start):.1f} frames/s",
            file=sys.stderr,
        )
