"""Score a model, or a file of detections, against labelled images."""

import argparse
import dataclasses
import json
import sys
from pathlib import Path

from hierlight_core.cli.flags import add_settings
from hierlight_core.options import PipelineOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data", type=Path, required=True, metavar="DIR", help="Labelled images, or a folder with a val split"
    )
    parser.add_argument(
        "--detections", type=Path, metavar="FILE.json", help="Score this COCO results list; run no model"
    )
    parser.add_argument("--json", action="store_true", help="Print JSON, with values from 0 to 1")
    add_settings(parser, PipelineOptions)
    parser.epilog = "Here --confidence defaults to 0.001, so that AP sees the whole precision-recall curve."


def run(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm

    from hierlight_core.datasets import read_dataset
    from hierlight_core.evaluation.precision import SCORING_CONFIDENCE, average_precision
    from hierlight_core.evaluation.results import in_classes_of, read_results
    from hierlight_core.frames.images import read_image
    from hierlight_core.inference.stock import open_model
    from hierlight_core.pipeline import Pipeline

    dataset = whole = read_dataset(arguments.data, "val")
    if arguments.detections:
        results = read_results(arguments.detections, dataset)
    else:
        confidence = SCORING_CONFIDENCE if arguments.confidence is None else arguments.confidence
        options = PipelineOptions.pick(vars(arguments) | {"confidence": confidence})
        pipeline = Pipeline(open_model(options.model), options)
        dataset = whole.without(pipeline.model.used_images())
        results = [
            pipeline(read_image(sample.path))
            for sample in tqdm(dataset.samples, unit=" images", leave=False, disable=None)
        ]
    results, unmatched = in_classes_of(dataset, results)
    score = average_precision(dataset, results)

    left_out = len(whole.samples) - len(dataset.samples)
    if left_out:
        print(f"left out {left_out} images that the model was trained or calibrated on", file=sys.stderr)
    if unmatched:
        print(f"left out the classes that the data lacks: {', '.join(unmatched)}", file=sys.stderr)
    if arguments.json:
        print(
            json.dumps(
                dataclasses.asdict(score)
                | {"images": len(dataset.samples), "left_out": left_out, "unmatched": unmatched}
            )
        )
        return
    print(f"{'class':24}{'labels':>8}{'AP50':>8}{'AP':>8}")
    for name, row in score.classes.items():
        print(f"{name:24}{row['labels']:8}{100 * row['ap50']:8.1f}{100 * row['ap']:8.1f}")
    title = f"mean, {len(dataset.samples)} images"
    print(f"{title:24}{dataset.class_counts().sum():8}{100 * score.ap50:8.1f}{100 * score.ap:8.1f}")
