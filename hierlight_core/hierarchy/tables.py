"""Read class statistics from the two CSV files that `hierlight synthesize` takes."""

import csv
import io
import math
from pathlib import Path

import numpy as np

from hierlight_core.errors import HierLightError
from hierlight_core.hierarchy.synthesis import ClassStatistics

MAX_CLASSES = 2000


def read_statistics(centroids_path: Path, confusion_path: Path) -> ClassStatistics:
    """Rows and columns may come in any order: they are matched by class name."""
    _, centroids = _read_table(centroids_path)
    header, confusion = _read_table(confusion_path)
    columns = [name.casefold() for name in header]
    rows = {name.casefold(): values for name, values in confusion.items()}
    wanted = [name.casefold() for name in centroids]
    for kind, names in (("row", list(rows)), ("column", columns)):
        if sorted(names) != sorted(wanted):
            odd = ", ".join(sorted(set(names) ^ set(wanted))) or "one occurs twice"
            raise HierLightError(
                f"{confusion_path}: its {kind}s' classes are not those of {centroids_path.name}: {odd}"
            )
    counts = np.array([rows[name] for name in wanted])[:, [columns.index(name) for name in wanted]]
    if not (counts >= 0).all():
        name = list(centroids)[(counts >= 0).all(axis=1).argmin()]
        raise HierLightError(f"{confusion_path}: the row of {name} has a negative or missing count")
    means = np.array(list(centroids.values()))
    if (partial := np.isnan(means).any(axis=1) & ~np.isnan(means).all(axis=1)).any():
        raise HierLightError(f"{centroids_path}: the row of {list(centroids)[partial.argmax()]} lacks some values")
    return ClassStatistics(tuple(centroids), means, counts)


def _read_table(path: Path) -> tuple[list[str], dict[str, list[float]]]:
    """Return the column names, and each class's numbers; an empty cell is NaN."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        # The separator is the one that splits the last row, which is mostly numbers. Commas may be decimal marks.
        last = next((line for line in reversed(text.splitlines()) if line.strip(' ,;|\t"')), "")
        separator = next((mark for mark in "\t;|" if len(next(csv.reader([last], delimiter=mark), [])) > 1), ",")
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        lines = [
            (reader.line_num, [cell.strip() for cell in row])
            for row in reader
            if "".join(row[1:]).strip() or len(row) > 1 and row[0]
        ]
    except (UnicodeDecodeError, csv.Error) as error:
        raise HierLightError(f"{path}: not a CSV file in UTF-8: {error}") from error
    while lines and not any(lines[0][1][1:]):  # a title
        del lines[0]
    if not 2 <= len(lines) <= MAX_CLASSES + 1:
        raise HierLightError(f"{path}: needs a header, then a row for each of 1 to {MAX_CLASSES} classes")
    header = lines[0][1]
    width = max(index for index, name in enumerate(header) if name) + 1
    table: dict[str, list[float]] = {}
    for number, (name, *cells) in lines[1:]:
        if len(cells) < width - 1 or any(cells[width - 1 :]):
            raise HierLightError(
                f"{path} line {number}: {len(cells) + 1} cells, but the header on line {lines[0][0]} has {width}"
            )
        if not name or name.casefold() in map(str.casefold, table):
            raise HierLightError(f"{path} line {number}: the class name {name!r} is empty or occurs twice")
        table[name] = [_number(cell, f"{path} line {number}") for cell in cells[: width - 1]]
    return header[1:width], table


def _number(cell: str, origin: str) -> float:
    whole, comma, fraction = cell.partition(",")
    if comma and len(fraction) == 3 and whole.lstrip("+-") not in ("0", ""):
        raise HierLightError(f"{origin}: the comma in {cell!r} may mark decimals or thousands; write plain numbers")
    try:
        value = float(cell.replace(",", ".") or "nan")
    except ValueError:
        value = math.inf
    if math.isinf(value):
        raise HierLightError(f"{origin}: {cell!r} is not a number")
    return value
