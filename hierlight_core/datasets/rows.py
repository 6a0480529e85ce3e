"""Text files with a row of numbers per box."""

import math
import re
from collections.abc import Container, Iterator
from pathlib import Path

from hierlight_core.errors import HierLightError

MAX_BYTES = 256 << 20


def read_lines(path: Path) -> list[str]:
    if path.stat().st_size > MAX_BYTES:
        raise HierLightError(f"{path}: over the limit of {MAX_BYTES >> 20} MB for a label file")
    try:
        return path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise HierLightError(f"{path}: is not UTF-8 text; save it as that") from error


def read_rows(
    path: Path, expected: str, lengths: Container[int], gaps: bool = False
) -> Iterator[tuple[str, list[float]]]:
    """Yield each row's place, as in "a.txt line 7", and its numbers, of which there must be one of `lengths`.

    Lines above the first row that start with no number are a header. With `gaps`, a number may be NaN.
    """
    header, started = 0, False
    for number, line in enumerate(read_lines(path), 1):
        fields = [field.strip('"') for field in re.split(r"\s*[,;\t|]\s*| +", line.strip(",;\t| "))]
        if not any(fields):
            continue
        if not started and not any(re.fullmatch(r"(?i)[-+.\d]+|nan", field) for field in (fields[0], *fields[2:4])):
            header = header or number
            continue
        try:
            row = [float(field) for field in fields]
        except ValueError:
            row = []
        if len(row) not in lengths or not all(abs(value) < 1e9 or (gaps and math.isnan(value)) for value in row):
            raise HierLightError(f"{path} line {number}: expected {expected}, found {line[:60]!r}")
        started = True
        yield f"{path} line {number}", row
    if header and not started:
        raise HierLightError(f"{path} line {header}: text, but no rows of {expected}; an empty file means no objects")
