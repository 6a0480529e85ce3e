"""Keep on disk what is slow to work out and fits one graph on one machine: a TensorRT engine, or a timing."""

import hashlib
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from hierlight_core.files import atomic

T = TypeVar("T")
DIGEST_BYTES = 32

log = logging.getLogger(__name__)


def cached(graph: bytes, circumstances: str, build: Callable[[], bytes], load: Callable[[bytes], T | None]) -> T:
    """Return what `load` makes of it. It is built again if its file is missing, damaged, or refused by `load`."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hierlight"
    path = folder / f"{hashlib.sha256(graph + circumstances.encode()).hexdigest()[:32]}.bin"
    stored = path.read_bytes() if os.access(path, os.R_OK) else b""
    digest, content = stored[:DIGEST_BYTES], stored[DIGEST_BYTES:]
    if hashlib.sha256(content).digest() == digest and (loaded := load(content)) is not None:
        return loaded

    content = build()
    if (loaded := load(content)) is None:
        raise RuntimeError("what it built does not load")
    try:
        with atomic(path) as scratch:
            scratch.write_bytes(hashlib.sha256(content).digest() + content)
    except OSError as error:
        log.warning("%s: %s, so every start will take longer; set XDG_CACHE_HOME", folder, error.strerror)
    return loaded
