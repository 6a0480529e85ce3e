"""Keep built engines on disk. An engine takes minutes to build, and fits one graph, shape, library and GPU."""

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
    """Return the loaded engine, which is built again if its file is missing, damaged, or refused by `load`."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hierlight"
    path = folder / f"{hashlib.sha256(graph + circumstances.encode()).hexdigest()[:32]}.engine"
    stored = path.read_bytes() if os.access(path, os.R_OK) else b""
    digest, engine = stored[:DIGEST_BYTES], stored[DIGEST_BYTES:]
    if hashlib.sha256(engine).digest() == digest and (loaded := load(engine)) is not None:
        return loaded

    log.warning("building an engine (%s); this takes minutes, once", circumstances)
    engine = build()
    if (loaded := load(engine)) is None:
        raise RuntimeError("the engine that it built does not load")
    try:
        with atomic(path) as scratch:
            scratch.write_bytes(hashlib.sha256(engine).digest() + engine)
    except OSError as error:
        log.warning("%s: %s, so the engine will be built at every start; set XDG_CACHE_HOME", folder, error.strerror)
    return loaded
