"""Go from labelled images to a model folder: detector, hierarchy, cascade, calibration and export."""

import argparse
from pathlib import Path

from hierlight_core.cli.flags import add_overwrite, add_settings, recipe_from
from hierlight_core.recipe import Recipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data", type=Path, required=True, metavar="DIR", help="Labelled images, or a folder with a train split"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL", help="The model folder to write")
    parser.add_argument("--recipe", metavar="FILE", help="A YAML file of the settings below, or a shipped one's name")
    parser.add_argument(
        "--from", dest="start", metavar="MODEL", help="Start from this model's weights; its classes may be others"
    )
    parser.add_argument("--only", choices=("detector", "cascade"), help="Train one part; the cascade needs --from")
    parser.add_argument("--tree", type=Path, metavar="TREE.json", help="Use this hierarchy; do not synthesise one")
    add_overwrite(parser)
    add_settings(parser, Recipe)
    parser.epilog = "After a kill, repeat the command: it resumes from the checkpoints in MODEL.training."


def run(arguments: argparse.Namespace) -> None:
    from hierlight_core.datasets import find_splits
    from hierlight_core.model import Model

    start = Model.open(arguments.start) if arguments.start else None
    inherited = {"size": start.manifest.detector.size, "licence": start.manifest.licence} if start else {}
    recipe = recipe_from(arguments, inherited)
    find_splits(arguments.data)

    from hierlight_core.training.workflow import Job, train  # torch takes seconds, so bad input is refused first

    model = train(
        Job(arguments.data, arguments.out, recipe, start, arguments.only, arguments.tree, arguments.overwrite)
    )
    for name, score in model.manifest.scores.items():
        print(f"{name}: AP50 {100 * score['ap50']:.1f}, AP {100 * score['ap']:.1f}")
    print(f"wrote {arguments.out}")
