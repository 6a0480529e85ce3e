"""Study a model's cascade: each level, other trees and a flat classifier beside it, and sweeps over α and τ."""

import argparse
from pathlib import Path

from hierlight_core.options import DEFAULT_MODEL


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", default=DEFAULT_MODEL, help="A model folder, or a shipped model's name (default: %(default)s)"
    )
    parser.add_argument(
        "--data",
        type=Path,
        required=True,
        metavar="DIR",
        help="The data that the model was trained on, with its val split",
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="For report.md, report.json, plots and the feature cache"
    )
    parser.add_argument("--expert", type=Path, metavar="TREE.json", help="A tree made by hand, to compare with")
    parser.add_argument("--sweep", action="store_true", help="Also train and score the trees that other α and τ give")
    parser.add_argument("--overwrite", action="store_true", help="Replace an earlier report; its cache is reused")


def run(arguments: argparse.Namespace) -> None:
    from hierlight_core.cli.flags import check_free
    from hierlight_core.hierarchy.tree import Tree
    from hierlight_core.model import Model

    model = Model.open(arguments.model)
    expert = Tree.read(arguments.expert, model.manifest.classes) if arguments.expert else None
    for name in ("report.md", "report.json"):
        check_free(arguments.out / name, arguments.overwrite)

    from hierlight_core.evaluation.report import write_report
    from hierlight_core.training.study import Study

    study = Study(model, arguments.data, arguments.out / "cache")
    print(write_report(study.findings(expert, arguments.sweep), arguments.out))
