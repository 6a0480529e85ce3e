"""What the commands share: flags from declared settings, and the rules on overwriting and on bad frames."""

import argparse
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

from hierlight_core.errors import HierLightError
from hierlight_core.options import DEFAULT_MODEL
from hierlight_core.recipe import Recipe, read_recipe
from hierlight_core.settings import Settings


def add_settings(parser: argparse.ArgumentParser, settings: type[Settings], skip: Container[str] = ()) -> None:
    """Add one flag per setting. A flag that is not given reads None, so that other defaults can fill in."""
    for name, (spec, default) in settings.specs().items():
        if name in skip:
            continue
        shown = "" if default in (None, "") else f" (default: {default})"
        extra: dict[str, Any] = {"type": spec.kind, "choices": spec.choices or None}
        if spec.kind is bool:
            extra = {"action": argparse.BooleanOptionalAction}
        parser.add_argument("--" + name.replace("_", "-"), help=(spec.help + shown).replace("%", "%%"), **extra)


def add_models(parser: argparse._ActionsContainer) -> None:
    text = f"Repeat it to compare (default: {DEFAULT_MODEL})"
    parser.add_argument("--model", action="append", dest="models", metavar="MODEL", help=text)


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="Replace what is already at the output's path")


def check_free(path: Path | None, overwrite: bool) -> None:
    """Refuse to write over a file or a folder that holds anything."""
    if path and path.exists() and not overwrite and (any(path.iterdir()) if path.is_dir() else path.stat().st_size):
        raise HierLightError(f"{path}: already exists; choose another path, or add --overwrite")


def recipe_from(arguments: argparse.Namespace, defaults: Mapping[str, Any]) -> Recipe:
    """Flags override the --recipe file, which overrides `defaults`."""
    flags = {name: value for name, value in vars(arguments).items() if value is not None}
    return Recipe.pick({**defaults, **(read_recipe(arguments.recipe) if arguments.recipe else {}), **flags})


class Faults:
    """Frames that could not be read. The command goes on without them, and fails at its end."""

    def __init__(self) -> None:
        self.first: HierLightError | None = None
        self.count = 0

    def add(self, fault: HierLightError) -> None:
        self.first, self.count = self.first or fault, self.count + 1

    def finish(self) -> None:
        if self.first:
            others = f" (and {self.count - 1} more)" if self.count > 1 else ""
            raise HierLightError(f"{self.first}{others}; the results of all other frames were written")
