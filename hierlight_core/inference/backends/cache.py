"""Keep on disk what is slow to work out and fits one graph on one machine: its compiled form, or a timing."""

import contextlib
import functools
import hashlib
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from hierlight_core.files import atomic

T = TypeVar("T")
DIGEST_BYTES = 32
MAX_BYTES = 512 << 20

log = logging.getLogger(__name__)


def cached(graph: bytes, circumstances: str, build: Callable[[], bytes], load: Callable[[bytes], T | None]) -> T:
    """Return what `load` makes of it. It is built again if its file is missing, damaged, or refused by `load`."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hierlight"
    path = folder / f"{hashlib.sha256(graph + circumstances.encode()).hexdigest()[:32]}.bin"
    stored = b""
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        os.utime(path)
    digest, content = stored[:DIGEST_BYTES], stored[DIGEST_BYTES:]
    with contextlib.suppress(RuntimeError):  # OpenVINO refuses with this, and TensorRT with None
        if hashlib.sha256(content).digest() == digest and (loaded := load(content)) is not None:
            return loaded

    content = build()
    if (loaded := load(content)) is None:
        raise RuntimeError("what it built does not load")
    try:
        _trim(folder)
        with atomic(path) as scratch:
            scratch.write_bytes(hashlib.sha256(content).digest() + content)
    except OSError as error:
        _warn_once(folder, error.strerror)
    return loaded


def _trim(folder: Path) -> None:
    """Delete the files that have gone unused for longest, until the rest fit."""
    with contextlib.suppress(FileNotFoundError):  # another process is at it
        total, files = 0, {path: path.stat() for path in folder.glob("[0-9a-f]" * 32 + ".bin")}
        for path in sorted(files, key=lambda path: -files[path].st_mtime):
            total += files[path].st_size
            if total > MAX_BYTES:
                path.unlink()


@functools.cache
def _warn_once(folder: Path, cause: str) -> None:
    log.warning("%s: %s, so every start will take longer; set XDG_CACHE_HOME", folder, cause)
