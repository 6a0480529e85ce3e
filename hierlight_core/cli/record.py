"""Write labelled images as a ROS 2 bag, with their truth on /truth."""

import argparse
from pathlib import Path

from hierlight_core.cli.flags import add_overwrite, add_settings, check_free
from hierlight_core.options import RecordOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="Labelled images")
    parser.add_argument(
        "--split", choices=("train", "val", "test"), default="val", help="Of data that has several (default: val)"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="BAG", help="The bag's folder")
    add_overwrite(parser)
    add_settings(parser, RecordOptions)


def run(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm

    from hierlight_core.datasets import read_dataset
    from hierlight_core.datasets.bag import record

    options, dataset = RecordOptions.pick(vars(arguments)), read_dataset(arguments.data, arguments.split)
    check_free(arguments.out, arguments.overwrite)
    written = record(dataset, arguments.out, options)
    count = sum(1 for _ in tqdm(written, total=len(dataset.samples), unit=" images", leave=False, disable=None))
    print(f"wrote {count} frames to {arguments.out}")
