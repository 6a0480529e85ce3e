"""Write config/hierlight.yaml and the docs' tables of settings from their declarations; with --check, only compare."""

import json
import re
import sys
from pathlib import Path
from typing import Any

from hierlight_core import options, recipe
from hierlight_core.settings import AUTO
from hierlight_ros import graph
from hierlight_ros import options as node_options

ROOT = Path(__file__).resolve().parents[1]
CLASSES = vars(options) | vars(recipe) | vars(node_options) | vars(graph)
TABLE = re.compile(r"(<!-- settings: ([\w -]+) -->\n).*?(<!-- end -->)", re.DOTALL)
PREAMBLE = """\
# Every parameter, at its default. Copy it, edit it, and pass it as params_file:=FILE.
# `auto` leaves the choice to the model or the source.
/**:
  ros__parameters:
"""


def spelt(default: Any) -> str:
    return AUTO if default is None else default if isinstance(default, str) and default else json.dumps(default)


def table(match: re.Match[str]) -> str:
    """`<!-- settings: A -B -->` lists the settings of class A that class B lacks."""
    name, *without = (word.lstrip("-") for word in match[2].split())
    skipped = {setting for other in without for setting in CLASSES[other].specs()}
    rows = ["| Setting | Default | Range | Meaning |", "| --- | --- | --- | --- |"]
    for setting, (spec, default) in CLASSES[name].specs().items():
        if setting not in skipped:
            meaning = spec.help.replace("|", "\\|")
            rows.append(f"| `{setting}` | `{spelt(default)}` | {spec.range} | {meaning} |")
    return match[1] + "\n".join(rows) + "\n" + match[3]


def parameter_file() -> str:
    return PREAMBLE + "".join(
        f"    # {spec.help}{f' ({spec.range})' if spec.range else ''}\n    {name}: {spelt(default)}\n"
        for name, (spec, default) in graph.shared_parameters().items()
    )


def main() -> None:
    wanted = {path: TABLE.sub(table, path.read_text("utf-8")) for path in (ROOT / "docs").glob("*.md")}
    wanted[ROOT / "config" / "hierlight.yaml"] = parameter_file()
    stale = [path for path, text in wanted.items() if not path.exists() or path.read_text("utf-8") != text]
    if stale and "--check" in sys.argv:
        sys.exit(
            f"out of date: {', '.join(path.name for path in stale)}; run `./dev run python tools/write_reference.py`"
        )
    for path in stale:
        path.write_text(wanted[path], "utf-8")


if __name__ == "__main__":
    main()
