"""Train and tabulate every row of the detector paper's Tables 2 to 5, with our sizes beside the paper's."""

import argparse
from pathlib import Path

from hierlight_core.cli.flags import add_settings, recipe_from
from hierlight_core.errors import HierLightError
from hierlight_core.recipe import DetectorRecipe, Hardware


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="Labelled images; without them, only sizes are tabulated"
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="Gets a model per architecture. Those already there are reused"
    )
    parser.add_argument("--table", type=int, action="append", choices=(2, 3, 4, 5), help="Only this table; repeatable")
    parser.add_argument("--recipe", metavar="FILE", help="As for `hierlight train`; budgets are per architecture")
    add_settings(parser, DetectorRecipe, skip=("architecture",))
    add_settings(parser, Hardware)


def run(arguments: argparse.Namespace) -> None:
    if bool(arguments.data) != bool(arguments.out):
        raise HierLightError("give both --data and --out, or neither")
    recipe = recipe_from(arguments, {})

    from hierlight_core.training.ablation import ablate

    print(ablate(arguments.table or [2, 3, 4, 5], arguments.data, arguments.out, recipe))
