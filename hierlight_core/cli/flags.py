"""Flags that come from declared settings, and the rule on overwriting."""

import argparse
from collections.abc import Container
from pathlib import Path
from typing import Any

from hierlight_core.errors import HierLightError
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


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="Replace what is already at the output's path")


def check_free(path: Path | None, overwrite: bool) -> None:
    """Refuse to write over a file or a folder that holds anything."""
    if path and path.exists() and not overwrite and (any(path.iterdir()) if path.is_dir() else path.stat().st_size):
        raise HierLightError(f"{path}: already exists; choose another path, or add --overwrite")
