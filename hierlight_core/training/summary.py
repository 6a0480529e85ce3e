"""What a person wants to see after training: its curves, and a summary. A model runs without either."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from hierlight_core.evaluation.tables import literal, markdown_table
from hierlight_core.files import atomic
from hierlight_core.model import Model


def write_summary(model: Model, folder: Path) -> None:
    manifest = model.manifest
    runs: dict[str, dict[str, Any]] = {f"detector, run {n}": run for n, run in enumerate(manifest.detector.training, 1)}
    runs |= {"cascade trunk": manifest.cascade.training} if manifest.cascade else {}
    curves = {name: run["curve"] for name, run in runs.items() if run.get("curve")}
    figure = Figure(figsize=(4.5 * max(len(curves), 1), 3.5), layout="constrained")
    for index, (name, curve) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(1, len(curves), index, title=name, xlabel="step", ylabel="training loss")
        axes.plot(*zip(*curve, strict=True))
    with atomic(folder / "curves.png") as scratch:
        figure.savefig(scratch, dpi=90)

    sections = [
        f"# {literal(model.name)}",
        f"Classes: {literal(', '.join(manifest.classes))}",
        "Images: " + ", ".join(f"{len(digests)} for {use}" for use, digests in manifest.images.items()),
        markdown_table(
            ["", "Steps", "Minutes", "Loss"],
            [[name, *(str(run[key]) for key in ("steps", "trained_minutes", "loss"))] for name, run in runs.items()],
        ),
        markdown_table(
            ["", "AP50", "AP"], [[name, score["ap50"], score["ap"]] for name, score in manifest.scores.items()]
        ),
        *(
            ["".join(f"    {line}\n" for line in str(manifest.cascade.hierarchy).splitlines()).rstrip()]
            if manifest.cascade
            else []
        ),
        "![Training loss](curves.png)",
    ]
    with atomic(folder / "summary.md") as scratch:
        scratch.write_text("\n\n".join(sections) + "\n", encoding="utf-8")
