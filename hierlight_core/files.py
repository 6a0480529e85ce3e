"""Read and write files, with errors that name them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from hierlight_core.errors import HierLightError


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds.

    A kill or a power loss then leaves the old content or the new, never a mixture.
    """
    if path.exists() and not path.is_file():  # such as /dev/null or a pipe, which must not be replaced
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.partial{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def read_yaml(name: str, shipped: Path | None, kind: str) -> tuple[Path, dict[str, Any]]:
    """Return the path and the mapping of the YAML file `name`, which may be the stem of a file in `shipped`."""
    named = {path.stem: path for path in sorted(shipped.glob("*.yaml"))} if shipped else {}
    path = named.get(name, Path(name).expanduser())
    if not path.is_file():
        raise HierLightError(
            f"{name}: no such {kind} file" + (f"; the shipped ones are {', '.join(named)}" if named else "")
        )
    try:
        content = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise HierLightError(f"{path}: not YAML: {error}") from error
    if not isinstance(content, dict):
        raise HierLightError(f"{path}: not a {kind} file, which has lines of `name: value`")
    return path, content
