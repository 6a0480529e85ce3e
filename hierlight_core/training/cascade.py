"""Algorithm 1 of the cascade paper: from a trained detector and its labels to a whole cascade."""

import dataclasses
import logging
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from hierlight_core.datasets import Dataset
from hierlight_core.detections import Detections
from hierlight_core.evaluation.levels import Outcome
from hierlight_core.hierarchy.routing import all_forks
from hierlight_core.hierarchy.synthesis import ClassStatistics, synthesize
from hierlight_core.hierarchy.tree import Tree
from hierlight_core.inference.cascade import doubtful_first
from hierlight_core.inference.detector import Detector
from hierlight_core.inference.runtime import Runtime
from hierlight_core.model import CascadeEntry, Model
from hierlight_core.networks.cascade import FlatClassifier, Trunk
from hierlight_core.options import SCORING_CONFIDENCE, CascadeOptions, RuntimeOptions
from hierlight_core.recipe import Recipe
from hierlight_core.training.calibration import Evidence, TrainedCascade
from hierlight_core.training.examples import ExampleSampler
from hierlight_core.training.export import export_cascade, load_cascade, round_to_stored, with_trunk_reference
from hierlight_core.training.image_cache import ImageCache
from hierlight_core.training.nodes import train_node
from hierlight_core.training.splits import Splits
from hierlight_core.training.trunk import BATCH, box_features, class_statistics, features_of, train_trunk

MINING_THRESHOLD = 0.02
MINED = 384  # of each image's best proposals
NODE_EXAMPLES = 4  # per label
MAX_NODE_EXAMPLES = 100_000
NODE_BALANCE = 0.9  # more than the trunk's: a small head cannot learn a rare class's few objects by heart
UNSEEN_ROUND = 2**31  # a round of examples that the trunk has not met

log = logging.getLogger(__name__)


def propose(
    model: Model, dataset: Dataset, images: ImageCache, threshold: float, size: int | None = None
) -> list[Detections]:
    detector = Detector(Runtime(model, RuntimeOptions()), size)
    return [
        detector(images[sample], threshold) for sample in tqdm(dataset.samples, "proposals", mininterval=2, leave=False)
    ]


def mine(model: Model, dataset: Dataset, images: ImageCache, trunk: Trunk, recipe: Recipe) -> ExampleSampler:
    """Return a sampler of the labels, and of what the detector takes for objects."""
    proposals = [found[:MINED] for found in propose(model, dataset, images, MINING_THRESHOLD)]
    return ExampleSampler(dataset, proposals, images, trunk, recipe)


def node_examples(sampler: ExampleSampler) -> tuple[Tensor, Tensor]:
    """Return the features and labels that nodes learn from."""
    count = np.clip(NODE_EXAMPLES * sampler.dataset.class_counts().sum(), BATCH, MAX_NODE_EXAMPLES)
    examples = sampler.draw(UNSEEN_ROUND, int(count), NODE_BALANCE)
    return features_of(sampler.trunk, examples.crops, examples.aspects, augment=True).half(), examples.labels


def gather_evidence(
    model: Model, trunk: Trunk, dataset: Dataset, images: ImageCache, size: int | None = None
) -> Evidence:
    proposals = list(map(doubtful_first, propose(model, dataset, images, SCORING_CONFIDENCE, size)))
    pairs = zip(dataset.samples, proposals, strict=True)
    return Evidence(
        dataset,
        proposals,
        [box_features(trunk, images[sample], found.boxes[: CascadeOptions.budget]) for sample, found in pairs],
    )


def model_statistics(model: Model, data: Path) -> ClassStatistics:
    splits = Splits.read(data, model)
    splits.check_classes(model)
    parts = splits.training, splits.calibration
    return class_statistics(load_cascade(model)[0], *parts, ImageCache(*parts))


def add_cascade(
    model: Model,
    flat: FlatClassifier,
    splits: Splits,
    images: ImageCache,
    recipe: Recipe,
    tree: Tree | None,
    checkpoint: Path,
    device: torch.device,
) -> Model:
    """Return `model` with a cascade for its detector. Without `tree`, the hierarchy is synthesised."""
    training, calibration = splits.training, splits.calibration
    sampler = mine(model, training, images, flat.trunk, recipe)
    run = train_trunk(
        flat, sampler, int(recipe.cascade_epochs * training.class_counts().sum()), recipe.minutes, checkpoint, device
    )
    round_to_stored(flat)
    synthesised = tree is None
    tree = tree or synthesize(class_statistics(flat, training, calibration, images), recipe).tree
    log.info("hierarchy:\n%s", tree)

    features, labels = node_examples(sampler)
    classifiers = {
        fork.node.name: train_node(fork, features, labels)
        for fork in tqdm(all_forks(tree, training.class_names), "nodes")
    }
    evidence = gather_evidence(model, flat.trunk, calibration, images)
    files = export_cascade(flat.cpu(), [classifiers[node.name] for node in tree.inner_nodes()])
    cascade = TrainedCascade(tree, classifiers, evidence)
    entry = CascadeEntry(
        hierarchy=tree,
        hierarchy_digest=tree.digest,
        architecture=flat.architecture,
        crop=flat.trunk.crop,
        calibration=cascade.calibration,
        confidence=Outcome(calibration, cascade.refine(evidence)[-1]).tally().default_threshold(),
        training=run.summary() | {"synthesised": synthesised, "recipe": dataclasses.asdict(recipe)},
    )
    return with_trunk_reference(model.changed(files, cascade=entry))
