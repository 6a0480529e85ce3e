"""Write a study's findings as Markdown, JSON and plots."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path

import msgspec
from matplotlib.figure import Figure

from hierlight_core.evaluation.levels import Findings, SweepPoint
from hierlight_core.evaluation.plots import confusion_figure
from hierlight_core.evaluation.tables import literal, markdown_table
from hierlight_core.files import atomic

MEASURES = {"precision": "Precision", "recall": "Recall", "f1": "F1", "ap50": "AP50", "ap": "AP"}
SYMBOLS = {"alpha": "α", "tau": "τ"}


def write_report(findings: Findings, folder: Path) -> str:
    """Write the files into `folder`, and return the Markdown."""
    sections = [
        f"# The cascade of {literal(findings.model)}, on {findings.images} images",
        _levels(findings),
        _comparison(findings),
    ]
    figures = {
        f"confusion-{number}.png": confusion_figure(
            level.confusion, level.classes, f"Level {number}, at confidence {level.threshold:g}"
        )
        for number, level in enumerate(findings.levels, 1)
    }
    if findings.sweep:
        rows = [
            [SYMBOLS[p.setting], f"{p.value:g}", p.tree.depth, len(p.tree.inner_nodes()), p.ap50, p.f1]
            for p in findings.sweep
        ]
        sections.append("## Sweeps\n\n" + markdown_table(["Setting", "Value", "Levels", "Nodes", "AP50", "F1"], rows))
        figures["sweeps.png"] = _sweeps(findings.sweep)
    markdown = "\n\n".join([*sections, *(f"![{name}]({name})" for name in figures)]) + "\n"
    plain = dataclasses.asdict(
        findings, dict_factory=lambda pairs: {name: value for name, value in pairs if name != "tally"}
    )
    for name, text in {
        "report.md": markdown,
        "report.json": json.dumps(msgspec.to_builtins(plain | {"m_avg": findings.m_avg})),
    }.items():
        with atomic(folder / name) as scratch:
            scratch.write_text(text, encoding="utf-8")
    for name, figure in figures.items():
        with atomic(folder / name) as scratch:
            figure.savefig(scratch, dpi=100)
    return markdown


def _levels(findings: Findings) -> str:
    rows = [
        [n, len(level.classes), *(getattr(level, name) for name in MEASURES)]
        for n, level in enumerate(findings.levels, 1)
    ]
    rows.append(["M_avg", "", *(findings.m_avg[name] for name in MEASURES)])
    tree = "".join(f"    {line}\n" for line in str(findings.contenders[0].tree).splitlines())
    return f"## Levels\n\n{tree}\n" + markdown_table(["Level", "Groups", *MEASURES.values()], rows)


def _comparison(findings: Findings) -> str:
    own, rows = findings.contenders[0], []
    for other in findings.contenders:
        intervals = [
            f"{100 * low:+.1f} to {100 * high:+.1f}" for low, high in findings.f1_gains.get(other.name, {}).values()
        ]
        gain = [f"{100 * (own.best_f1.f1 - other.best_f1.f1):+.1f}", *intervals] if intervals else [""] * 3
        rows.append(
            [
                other.name,
                other.parameters,
                other.default.ap50,
                other.default.f1,
                other.best_ap50,
                other.best_f1.f1,
                *gain,
            ]
        )
    header = [
        "",
        "Node parameters",
        "AP50",
        "F1",
        "Best AP50",
        "Best F1",
        "Cascade's gain in best F1",
        "95%, by image",
        "95%, by clip",
    ]
    note = '"Best" is over the settings `iou` and `multi_label`. Thresholds come from the calibration images.'
    return f"## Comparison\n\n{markdown_table(header, rows)}\n\n{note}"


def _sweeps(points: Sequence[SweepPoint]) -> Figure:
    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, (setting, symbol) in zip(figure.subplots(1, 2, sharey=True), SYMBOLS.items(), strict=True):
        own = [point for point in points if point.setting == setting]
        for measure in ("ap50", "f1"):
            axes.plot([p.value for p in own], [100 * getattr(p, measure) for p in own], "o-", label=MEASURES[measure])
        axes.set_xticks([p.value for p in own], [f"{p.value:g}\n{len(p.tree.inner_nodes())} nodes" for p in own])
        axes.set(xlabel=symbol, ylabel="%")
        axes.legend()
    return figure
