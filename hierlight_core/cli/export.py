"""Write a model's ONNX graphs anew from its weights, as a new model folder."""

import argparse
from pathlib import Path

from hierlight_core.cli.flags import add_overwrite
from hierlight_core.options import DEFAULT_MODEL


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", default=DEFAULT_MODEL, help="A model folder, or a shipped model's name (default: %(default)s)"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL", help="The model folder to write")
    add_overwrite(parser)


def run(arguments: argparse.Namespace) -> None:
    from hierlight_core.model import Model, check_destination

    model = Model.open(arguments.model)
    check_destination(arguments.out, arguments.overwrite)

    from hierlight_core.training.export import export_model

    export_model(model).save(arguments.out)
    print(f"wrote {arguments.out}")
