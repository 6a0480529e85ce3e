"""Describe a model, or the size of an architecture."""

import argparse
import json
from typing import Any

from hierlight_core.options import DEFAULT_MODEL


def add_arguments(parser: argparse.ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--model", default=DEFAULT_MODEL, help="A model folder, or a shipped model's name (default: %(default)s)"
    )
    which.add_argument("--architecture", help="Count its parameters and GFLOPs: fused, dense, 640×640, 10 classes")
    parser.add_argument("--json", action="store_true", help="Print JSON")


def run(arguments: argparse.Namespace) -> None:
    facts = _architecture(arguments.architecture) if arguments.architecture else _model(arguments.model)
    if arguments.json:
        import msgspec

        print(json.dumps(msgspec.to_builtins(facts)))
        return
    for name, value in facts.items():
        if name == "scores":
            value = "\n".join(
                f"{key}: AP50 {100 * score['ap50']:.1f}, AP {100 * score['ap']:.1f}" for key, score in value.items()
            )
        text = ", ".join(value) if isinstance(value, tuple) else str(value)
        print(f"{name.replace('_', ' '):21}" + text.replace("\n", "\n" + " " * 21))


def _architecture(name: str) -> dict[str, Any]:
    from hierlight_core.networks.architecture import read_architecture
    from hierlight_core.networks.detector import PAPER_CLASSES, DetectorNetwork

    parameters, gflops = DetectorNetwork(read_architecture(name), PAPER_CLASSES).size()
    return {"architecture": name, "parameters": parameters, "gflops": round(gflops, 2)}


def _model(name: str) -> dict[str, Any]:
    from hierlight_core.inference.backends import choose_backend
    from hierlight_core.inference.stock import open_model

    model = open_model(name)
    manifest = model.manifest
    return {
        "name": model.name,
        "format_version": manifest.format_version,
        "architecture": manifest.detector.architecture.get("name"),
        "classes": manifest.classes,
        "size": manifest.detector.size,
        "confidence": model.confidence(cascade=True),
        "detector_confidence": model.confidence(cascade=False),
        "stages": model.depth,
        "hierarchy": manifest.cascade and manifest.cascade.hierarchy,
        "training_images": len(manifest.images.get("training", [])),
        "scores": manifest.scores,
        "licence": manifest.licence,
        "backend": choose_backend("auto"),
    }
