"""Build the class hierarchy from a model and its data, or from two CSV files."""

import argparse
from pathlib import Path

from hierlight_core.cli.flags import add_overwrite, add_settings, check_free
from hierlight_core.errors import HierLightError
from hierlight_core.options import DEFAULT_MODEL
from hierlight_core.recipe import SynthesisRecipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", default=DEFAULT_MODEL, help="Whose trunk gives features and confusion (default: %(default)s)"
    )
    parser.add_argument("--data", type=Path, metavar="DIR", help="Labelled images of the model's classes")
    parser.add_argument("--centroids", type=Path, metavar="C.csv", help="A header, then each class's name and centroid")
    parser.add_argument(
        "--confusion", type=Path, metavar="M.csv", help="A header of classes, then each true class's name and counts"
    )
    parser.add_argument(
        "--out", type=Path, metavar="TREE.json", help="Write the tree here, and its dendrogram as TREE.png"
    )
    add_overwrite(parser)
    add_settings(parser, SynthesisRecipe)


def run(arguments: argparse.Namespace) -> None:
    from hierlight_core.hierarchy.synthesis import synthesize

    recipe = SynthesisRecipe.pick(vars(arguments))
    picture = arguments.out and arguments.out.with_name(arguments.out.name.removesuffix(".json") + ".png")
    for path in (arguments.out, picture):
        check_free(path, arguments.overwrite)
    if arguments.centroids and arguments.confusion and not arguments.data:
        from hierlight_core.hierarchy.tables import read_statistics

        statistics = read_statistics(arguments.centroids, arguments.confusion)
    elif arguments.data and not (arguments.centroids or arguments.confusion):
        from hierlight_core.model import Model

        model = Model.open(arguments.model)

        from hierlight_core.training.cascade import model_statistics

        statistics = model_statistics(model, arguments.data)
    else:
        raise HierLightError("give either --data, or both --centroids and --confusion")

    synthesis = synthesize(statistics, recipe)
    print(synthesis.tree)
    if arguments.out:
        from hierlight_core.hierarchy.dendrogram import draw_dendrogram

        synthesis.tree.write(arguments.out)
        draw_dendrogram(synthesis, picture)
