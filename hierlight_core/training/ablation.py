"""The detector paper's ablations."""

import dataclasses
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from hierlight_core.errors import HierLightError
from hierlight_core.evaluation.tables import markdown_table
from hierlight_core.model import MANIFEST, Model
from hierlight_core.networks.architecture import read_architecture
from hierlight_core.networks.detector import PAPER_CLASSES, DetectorNetwork
from hierlight_core.recipe import Recipe
from hierlight_core.training.workflow import Job, train

# Each row's title and architecture, then the paper's AP50, millions of parameters and GFLOPs.
# Table 2's AP50 is that of the paper's text and its other tables, which its own column contradicts.
TABLES = {
    2: [
        ("Baseline", "yolov8-s", 40.9, 11.1, 28.5),
        ("+ P2", "yolov8-s-p2", 44.1, 10.6, 36.7),
        ("+ HEPAN", "hepan-c2f", 44.9, 11.3, 38.1),
        ("+ IRDCB", "hepan-irdcb", 44.8, 8.8, 34.5),
        ("+ LDown", "hierlight-s", 44.9, 7.8, 33.7),
    ],
    3: [
        ("PANet", "yolov8-s-p2", 44.1, 10.6, 36.7),
        ("BiFPN", "bifpn", 44.3, 10.7, 37.1),
        ("HEPAN", "hepan-c2f", 44.9, 11.3, 38.1),
    ],
    4: [
        ("C3", "hepan-c3", 44.1, 9.8, 36.0),
        ("C2f", "hepan-c2f", 44.9, 11.3, 38.1),
        ("IRDCB", "hepan-irdcb", 44.8, 8.8, 34.5),
    ],
    5: [
        ("n=1, t=2", "hepan-irdcb-n1-t2", 44.0, 8.8, 34.5),
        ("n=1, t=4", "hepan-irdcb-n1-t4", 44.6, 9.4, 35.4),
        ("n=2, t=2", "hepan-irdcb", 44.9, 8.8, 34.5),
        ("n=2, t=3", "hepan-irdcb-n2-t3", 44.5, 9.1, 35.0),
        ("n=2, t=4", "hepan-irdcb-n2-t4", 44.4, 9.4, 35.4),
    ],
}
HEADER = ["", "Architecture", "Parameters, M", "Paper's", "GFLOPs", "Paper's", "AP50", "Paper's"]


def ablate(tables: Sequence[int], data: Path | None, out: Path | None, recipe: Recipe) -> str:
    """Return Markdown tables. Given `data`, each architecture is trained once, however many rows it has."""

    @cache
    def measure(name: str) -> tuple[float, float, str]:
        parameters, gflops = DetectorNetwork(read_architecture(name), PAPER_CLASSES).size()
        if not (data and out):
            return parameters / 1e6, gflops, ""
        own = dataclasses.replace(recipe, architecture=name)
        model = (
            Model.open(out / name)
            if (out / name / MANIFEST).exists()
            else train(Job(data, out / name, own, only="detector"))
        )
        if Recipe.pick(model.manifest.detector.training[-1]["recipe"]) != own:
            raise HierLightError(
                f"{out / name}: was trained with other settings, so it does not compare; choose another --out"
            )
        score = model.manifest.scores.get("validation images, detector alone")
        return parameters / 1e6, gflops, f"{100 * score['ap50']:.1f}" if score else ""

    sections = []
    for number in tables:
        rows = []
        for title, name, *papers in TABLES[number]:
            millions, gflops, ap50 = measure(name)
            rows.append(
                [
                    title,
                    f"`{name}`",
                    f"{millions:.2f}",
                    str(papers[1]),
                    f"{gflops:.1f}",
                    str(papers[2]),
                    ap50,
                    str(papers[0]),
                ]
            )
        sections.append(f"Table {number}\n\n{markdown_table(HEADER, rows)}")
    return "\n\n".join(sections)
