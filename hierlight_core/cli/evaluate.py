"""Score models, results files or bags against labelled frames."""

import argparse
import json
from pathlib import Path

from hierlight_core.cli.flags import add_models, add_overwrite, add_settings, check_free
from hierlight_core.errors import HierLightError
from hierlight_core.options import DEFAULT_MODEL, SCORING_CONFIDENCE, Excerpt, PipelineOptions, ScoringOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="Labelled images, or a bag with truth (default: the --detections bag)"
    )
    parser.add_argument(
        "--split", choices=("train", "val", "test"), default="val", help="Of data that has several (default: val)"
    )
    add_models(parser)
    parser.add_argument(
        "--detections",
        action="append",
        type=Path,
        default=[],
        metavar="FILE",
        help="A COCO results list or a bag; repeatable",
    )
    parser.add_argument("--json", action="store_true", help="Print JSON, with values from 0 to 1")
    parser.add_argument(
        "--html", type=Path, metavar="FILE.html", help="Also write a page with curves, confusion and the worst images"
    )
    add_overwrite(parser)
    add_settings(parser, ScoringOptions)
    add_settings(parser, Excerpt)
    add_settings(parser, PipelineOptions, skip=("model", "track", "track_memory"))
    parser.epilog = "Here --confidence defaults to 0.001, so that AP sees the whole precision-recall curve."


def run(arguments: argparse.Namespace) -> None:
    from hierlight_core.datasets import read_dataset
    from hierlight_core.evaluation.assessment import assess
    from hierlight_core.evaluation.entrants import read_entrant, run_models
    from hierlight_core.files import atomic
    from hierlight_core.inference.stock import open_model
    from hierlight_core.pipeline import Pipeline
    from hierlight_core.wire.bag import is_bag

    given, data = vars(arguments), arguments.data or next(filter(is_bag, arguments.detections), None)
    if data is None:
        raise HierLightError("give --data: the labelled images to score against")
    check_free(arguments.html, arguments.overwrite)
    scoring, excerpt = ScoringOptions.pick(given), Excerpt.pick(given)
    dataset = chosen = read_dataset(data, arguments.split).excerpt(excerpt)
    if arguments.confidence is None:
        given = given | {"confidence": SCORING_CONFIDENCE}
    names = arguments.models or ([] if arguments.detections else [DEFAULT_MODEL])
    pipelines = [Pipeline(open_model(name), PipelineOptions.pick(given | {"model": name})) for name in names]
    if pipelines:
        dataset = chosen.without(set().union(*(pipeline.model.used_images() for pipeline in pipelines)))
    entrants = [read_entrant(path, dataset, excerpt.topic) for path in arguments.detections]
    entrants = (run_models(pipelines, dataset) if pipelines else []) + entrants
    assessment = assess(dataset, entrants, scoring, len(chosen.samples) - len(dataset.samples))

    print(json.dumps(assessment.plain()) if arguments.json else assessment)
    if arguments.html:
        from hierlight_core.evaluation.page import render_page

        with atomic(arguments.html) as scratch:
            scratch.write_text(render_page(assessment), encoding="utf-8")
