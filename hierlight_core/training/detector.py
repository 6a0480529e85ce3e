"""Train the detector."""

import dataclasses
import itertools
import logging
import math
import os
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from hierlight_core.datasets import Dataset
from hierlight_core.networks.detector import DetectorNetwork
from hierlight_core.recipe import DetectorRecipe
from hierlight_core.training import team
from hierlight_core.training.crops import Crop, CropSampler
from hierlight_core.training.hardware import mixed_precision
from hierlight_core.training.image_cache import ImageCache
from hierlight_core.training.loss import DetectionLoss
from hierlight_core.training.optimizer import Optimizer
from hierlight_core.training.run import Run

log = logging.getLogger(__name__)


def train_detector(
    network: DetectorNetwork,
    data: Dataset,
    calibration: Dataset,
    images: ImageCache,
    recipe: DetectorRecipe,
    checkpoint: Path,
    device: torch.device,
    seed: int,
) -> Run:
    """Train `network` on `data`, and leave it with its averaged weights. `calibration` serves the early stop."""
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimizer = Optimizer(network, recipe.optimizer == "muon", recipe.learning_rate, recipe.weight_decay)
    run = Run(
        network,
        optimizer,
        checkpoint,
        math.ceil(recipe.epochs * len(data.samples) / (recipe.batch * team.size())),
        recipe.minutes,
        time.process_time if recipe.clock == "cpu" else time.monotonic,
    )
    if run.progress < 1:
        # On a CPU the cores are better spent on the network; a GPU must be fed.
        workers = 0 if device.type == "cpu" else min((os.cpu_count() or 2) - 1, 12)
        sampler = CropSampler(data, images, recipe, seed + (team.rank() << 32))
        batches = DataLoader(sampler, None, sampler=itertools.count(run.step), num_workers=workers, collate_fn=list)  # type: ignore[arg-type, var-annotated]
        plain = dataclasses.replace(recipe, mosaic=0.0, paste=0.0, colour=0.0, weather=0.0)
        checks = (
            CropSampler(calibration, images, plain, seed)
            if recipe.patience and calibration.class_counts().any()
            else None
        )
        epoch = math.ceil(len(data.samples) / (recipe.batch * team.size()))
        for step, crops in zip(run, batches, strict=False):
            run.learn(_loss(network, crops, len(data.class_names), device))
            if checks and (step + 1) % epoch == 0:
                _stop_if_stale(run, checks, len(data.class_names), device, recipe.patience)
    network.load_state_dict(run.average.state_dict())
    network.eval().cpu()
    return run


def _loss(network: DetectorNetwork, crops: list[Crop], classes: int, device: torch.device) -> Tensor:
    images = torch.from_numpy(np.stack([crop.image for crop in crops])).to(device)
    with mixed_precision(device):
        features, logits = network(images)
        return DetectionLoss(network, classes)(features, logits, crops).sum()


@torch.no_grad()
def _stop_if_stale(run: Run, checks: CropSampler, classes: int, device: torch.device, patience: int) -> None:
    assert isinstance(run.average, DetectorNetwork)
    steps = range(math.ceil(len(checks.samples) / checks.recipe.batch))
    loss = sum(float(_loss(run.average, checks[step], classes, device)) for step in steps)
    best = run.notes.get("best", math.inf)
    run.notes = {"best": min(loss, best), "stale": 0 if loss < best else run.notes["stale"] + 1}
    if run.notes["stale"] >= patience:
        log.info("stopping: the calibration loss has not fallen for %d epochs", patience)
        run.stopped = True
