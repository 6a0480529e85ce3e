"""Markdown tables."""

import re
from collections.abc import Sequence
from typing import Any


def literal(name: str) -> str:
    """Keep a user's name from being read as Markdown or HTML."""
    return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", " ".join(name.split()))


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """Floats are shares, and are shown in percent."""
    cells = ([f"{100 * cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *cells])
