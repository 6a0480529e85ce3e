"""From labels to a model folder. Until that is written, the work so far lies in a folder beside it."""

import dataclasses
import hashlib
import json
import logging
import shutil
from pathlib import Path

import msgspec
import torch

from hierlight_core.datasets import Dataset
from hierlight_core.errors import HierLightError
from hierlight_core.evaluation.levels import Outcome
from hierlight_core.evaluation.precision import SCORING_CONFIDENCE, average_precision
from hierlight_core.hierarchy.tree import Tree
from hierlight_core.model import DetectorEntry, Manifest, Model, check_destination
from hierlight_core.networks.architecture import read_architecture
from hierlight_core.networks.cascade import FlatClassifier
from hierlight_core.networks.detector import DetectorNetwork
from hierlight_core.options import PipelineOptions
from hierlight_core.pipeline import Pipeline
from hierlight_core.recipe import Recipe
from hierlight_core.training.cascade import add_cascade, propose, split_for
from hierlight_core.training.detector import train_detector
from hierlight_core.training.export import export_detector, load_cascade, load_detector, with_reference
from hierlight_core.training.hardware import choose_device
from hierlight_core.training.image_cache import ImageCache
from hierlight_core.training.pretrained import load_pretrained

CASCADE_SHARE = 0.2  # of the time budget, when both are trained

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Job:
    dataset: Dataset
    out: Path
    recipe: Recipe
    start: Model | None = None  # whose weights to continue from
    only: str | None = None  # "detector" or "cascade"
    tree: Tree | None = None
    overwrite: bool = False


def train(job: Job) -> Model:
    """Train what `job` asks for, resuming its earlier attempt if there was one, and write the model folder."""
    _check(job)
    split = split_for(job.start, job.dataset)
    device = choose_device(job.recipe)
    torch.manual_seed(job.recipe.seed)
    classes = job.dataset.class_names
    detector = (
        load_detector(job.start)
        if job.start
        else DetectorNetwork(read_architecture(job.recipe.architecture), len(classes))
    )
    flat = (
        load_cascade(job.start)[0]
        if job.start and job.start.depth
        else FlatClassifier(read_architecture(job.recipe.trunk), len(classes))
    )
    if not job.start:
        load_pretrained(detector.body, detector.architecture)
    if not (job.start and job.start.depth) and job.only != "detector":
        load_pretrained(flat.trunk.body, flat.architecture)
    images = ImageCache(job.dataset)
    work = _work_folder(job)
    log.info(
        "training on %d images on %s; %d are set aside for calibration",
        len(split[0].samples),
        device,
        len(split[1].samples),
    )

    def budgeted(share: float) -> Recipe:
        minutes = job.recipe.minutes
        return job.recipe if job.only or minutes is None else dataclasses.replace(job.recipe, minutes=minutes * share)

    if job.start and job.only == "cascade":
        model = job.start.without_cascade()
    else:
        recipe = budgeted(1 - CASCADE_SHARE)
        run = train_detector(detector, *split, images, recipe, work / "detector.pt", device, recipe.seed)
        history = [
            *(job.start.manifest.detector.training if job.start else []),
            run.summary() | {"recipe": dataclasses.asdict(recipe)},
        ]
        entry = DetectorEntry(detector.architecture, tuple(detector.body.strides), recipe.size, 0.0, history)
        model = Model(
            job.out.name, Manifest(classes=classes, licence=recipe.licence, detector=entry), export_detector(detector)
        )
        confidence = Outcome(split[1], propose(model, split[1], images, SCORING_CONFIDENCE)).best_threshold()
        model = with_reference(model.changed(detector=msgspec.structs.replace(entry, confidence=confidence)))
    if job.only != "detector":
        model = add_cascade(model, flat, split, images, budgeted(CASCADE_SHARE), job.tree, work / "trunk.pt", device)

    earlier = job.start.manifest.images.get("training", []) if job.start else []
    used = {
        "training": sorted({*earlier, *(s.digest for s in split[0].samples)}),
        "calibration": sorted(s.digest for s in split[1].samples),
    }
    model = model.changed(images=used, scores=_scores(model, split[1], images))
    model.save(job.out)
    shutil.rmtree(work)
    return model


def _check(job: Job) -> None:
    check_destination(job.out, job.overwrite)
    if job.only == "cascade" and not job.start:
        raise HierLightError("--only cascade needs a detector; name its model with --from")


def _work_folder(job: Job) -> Path:
    """Return the checkpoints' folder. Checkpoints of another job are never resumed, nor dropped unasked."""
    work = job.out.resolve().with_name(job.out.resolve().name + ".training")
    free = ("epochs", "cascade_epochs", "minutes", "device", "threads", "licence")  # these may change between attempts
    described = (
        {name: value for name, value in dataclasses.asdict(job.recipe).items() if name not in free},
        [(sample.digest, sample.boxes.tolist(), sample.labels.tolist()) for sample in job.dataset.samples],
        job.start.manifest.checksums if job.start else None,
    )
    stamp, fingerprint = work / "job", hashlib.sha256(json.dumps(described).encode()).hexdigest()
    if any(work.glob("*.pt")) and not (stamp.exists() and stamp.read_text() == fingerprint):
        if not job.overwrite:
            raise HierLightError(
                f"{work}: holds a run with other data or settings; repeat its command, or add --overwrite"
            )
        shutil.rmtree(work)
    work.mkdir(parents=True, exist_ok=True)
    stamp.write_text(fingerprint)
    return work


def _scores(model: Model, calibration: Dataset, images: ImageCache) -> dict[str, dict[str, float]]:
    """Score the exported graphs. The thresholds and the calibration were fitted on these images, so this is no test."""
    scores = {}
    for cascade in sorted({False, model.depth > 0}) if calibration.class_counts().any() else ():
        pipeline = Pipeline(model, PipelineOptions(confidence=SCORING_CONFIDENCE, cascade=cascade))
        result = average_precision(calibration, [pipeline(images[sample]) for sample in calibration.samples])
        scores[f"calibration images, {'with cascade' if cascade else 'detector alone'}"] = {
            "ap50": round(result.ap50, 4),
            "ap": round(result.ap, 4),
        }
    return scores
