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
from hierlight_core.hierarchy.tree import Tree
from hierlight_core.model import DetectorEntry, Manifest, Model, check_destination
from hierlight_core.networks.detector import DetectorNetwork
from hierlight_core.options import SCORING_CONFIDENCE
from hierlight_core.recipe import Recipe
from hierlight_core.training import team
from hierlight_core.training.cascade import add_cascade, propose
from hierlight_core.training.detector import train_detector
from hierlight_core.training.export import export_detector, with_reference
from hierlight_core.training.hardware import choose_device
from hierlight_core.training.image_cache import ImageCache
from hierlight_core.training.quantisation import with_int8
from hierlight_core.training.scores import with_scores
from hierlight_core.training.splits import Splits
from hierlight_core.training.summary import write_summary
from hierlight_core.training.transfer import starting_detector, starting_trunk, trunk_donor

CASCADE_SHARE = 0.2  # of the time budget, when both are trained
FREE = ("epochs", "cascade_epochs", "minutes", "clock", "device", "threads", "licence")  # may change between attempts

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Job:
    data: Path
    out: Path
    recipe: Recipe
    start: Model | None = None  # whose weights to continue from
    only: str | None = None  # "detector" or "cascade"
    tree: Path | None = None
    overwrite: bool = False

    def budgeted(self, share: float) -> Recipe:
        minutes = self.recipe.minutes
        return (
            self.recipe if self.only or minutes is None else dataclasses.replace(self.recipe, minutes=minutes * share)
        )


def train(job: Job) -> Model:
    """Train what `job` asks for, resuming its earlier attempt if there was one, and write the model folder.

    Under torchrun all ranks train the detector. Then the others exit, and rank 0 does the rest.
    """
    check_destination(job.out, job.overwrite)
    donor = None if job.only == "detector" else trunk_donor(job.start, job.recipe.trunk)
    splits = Splits.read(job.data, job.start or donor)
    learnt = {digest for model in (job.start, donor) if model for digest in model.manifest.images.get("training", [])}
    if donor and donor is not job.start and learnt & {sample.digest for sample in splits.calibration.samples}:
        raise HierLightError(f"{donor.name}: its trunk learnt from images that calibrate here; choose another --trunk")
    if job.only == "cascade":
        if not job.start:
            raise HierLightError("--only cascade needs a detector; name its model with --from")
        splits.check_classes(job.start)
    tree = Tree.read(job.tree, splits.class_names) if job.tree else None
    device = choose_device(job.recipe)
    torch.manual_seed(job.recipe.seed)
    detector = starting_detector(job.start, job.recipe.architecture, splits.class_names)
    flat = None if job.only == "detector" else starting_trunk(donor, job.recipe.trunk, splits.class_names)
    images = ImageCache(splits.training, splits.calibration)
    work = job.out.resolve().with_name(job.out.resolve().name + ".training")
    if team.rank() == 0:
        _claim(work, job, splits)
    log.info(
        "training on %d images on %s; %d are set aside for calibration",
        len(splits.training.samples),
        device,
        len(splits.calibration.samples),
    )

    entry = None
    if job.only != "cascade":
        recipe = job.budgeted(1 - CASCADE_SHARE)
        with team.joined(device):
            run = train_detector(
                detector, splits.training, splits.calibration, images, recipe, work / "detector.pt", device, recipe.seed
            )
        history = [
            *(job.start.manifest.detector.training if job.start else []),
            run.summary() | {"recipe": dataclasses.asdict(recipe)},
        ]
        entry = DetectorEntry(detector.architecture, tuple(detector.body.strides), recipe.size, 0.0, training=history)
    if team.rank():
        raise SystemExit(0)
    model = _detector_model(job, detector, entry, splits.calibration, images)
    if flat:
        model = add_cascade(model, flat, splits, images, job.budgeted(CASCADE_SHARE), tree, work / "trunk.pt", device)

    parts = {use: part for use, part in vars(splits).items() if part}
    digests = {use: {sample.digest for sample in part.samples} for use, part in parts.items()}
    digests["training"] |= learnt
    model = model.changed(images={use: sorted(digests[use]) for use in parts})
    model = with_scores(with_int8(model, splits), splits.validation)
    model.save(job.out)
    write_summary(model, job.out)
    shutil.rmtree(work)
    return model


def _detector_model(
    job: Job, network: DetectorNetwork, entry: DetectorEntry | None, calibration: Dataset, images: ImageCache
) -> Model:
    """Return the exported detector with its threshold. With no `entry` it is the one that the job started from."""
    if entry is None:
        assert job.start
        entry = job.start.manifest.detector
    entry = msgspec.structs.replace(entry, reference=())
    manifest = Manifest(classes=calibration.class_names, licence=job.recipe.licence, detector=entry)
    model = Model(job.out.name, manifest, export_detector(network))
    outcome = Outcome(calibration, propose(model, calibration, images, SCORING_CONFIDENCE))
    confidence = outcome.tally().default_threshold()
    return with_reference(model.changed(detector=msgspec.structs.replace(entry, confidence=confidence)))


def _claim(work: Path, job: Job, splits: Splits) -> None:
    """Make the checkpoints' folder this job's. Another job's checkpoints are never resumed, nor dropped unasked."""
    described = (
        {name: value for name, value in dataclasses.asdict(job.recipe).items() if name not in FREE},
        [(sample.digest, sample.boxes.tolist(), sample.labels.tolist()) for sample in splits.training.samples],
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
