"""Try other trees on a model's frozen trunk. Features are cached, so each tree costs only its small classifiers."""

import dataclasses
import hashlib
import itertools
import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from hierlight_core.datasets import Dataset
from hierlight_core.datasets.splitting import clip_of
from hierlight_core.detections import Detections
from hierlight_core.errors import HierLightError
from hierlight_core.evaluation.levels import Contender, Findings, Outcome, SweepPoint, score
from hierlight_core.evaluation.matching import f1_gain_interval
from hierlight_core.files import atomic
from hierlight_core.hierarchy.routing import all_forks
from hierlight_core.hierarchy.synthesis import ClassStatistics, synthesize
from hierlight_core.hierarchy.tree import Tree
from hierlight_core.model import Model
from hierlight_core.networks.cascade import TOKENS, NodeClassifier
from hierlight_core.options import CascadeOptions, OutputOptions
from hierlight_core.recipe import Recipe, SynthesisRecipe
from hierlight_core.training.calibration import Evidence, TrainedCascade
from hierlight_core.training.cascade import gather_evidence, mine, node_examples
from hierlight_core.training.export import load_cascade
from hierlight_core.training.image_cache import ImageCache
from hierlight_core.training.nodes import train_node
from hierlight_core.training.splits import Splits
from hierlight_core.training.trunk import class_statistics

SWEEPS = {"alpha": (0.0, 0.25, 0.5, 0.75, 1.0), "tau": (0.0, 0.5, 0.75, 1.0, 1.2)}
IOUS = (0.4, 0.5, 0.6)
CACHE_VERSION = 1  # raise it when `_extract` would give other tensors, or another order of rows

log = logging.getLogger(__name__)


class Study:
    def __init__(self, model: Model, data: Path, cache: Path):
        self.model, self.classes = model, model.manifest.classes
        self.flat, self.own_nodes = load_cascade(model)
        splits = Splits.read(data, model)
        splits.check_classes(model)
        training, calibration, validation = splits.training, splits.calibration, splits.validation
        if not validation or validation.class_names != self.classes:
            raise HierLightError(f"{data}: has no validation images of the model's classes")
        described = [
            CACHE_VERSION,
            CascadeOptions.budget,
            model.manifest.checksums,
            *(
                (s.digest, s.boxes.tobytes(), s.labels.tobytes())
                for s in training.samples + calibration.samples + validation.samples
            ),
        ]
        path = cache / f"{hashlib.sha256(repr(described).encode()).hexdigest()[:16]}.safetensors"
        if not path.exists():
            with atomic(path) as scratch:
                safetensors.torch.save_file(self._extract(training, calibration, validation), scratch)
        self.cached = safetensors.torch.load_file(path)
        self.calibration, self.validation = (
            self._evidence("calibration", calibration),
            self._evidence("validation", validation),
        )
        self.statistics = ClassStatistics(
            self.classes, self.cached["centroids"].numpy(), self.cached["confusion"].numpy()
        )
        self._trained: dict[tuple[bytes, int], NodeClassifier] = {}

    def _extract(self, training: Dataset, calibration: Dataset, validation: Dataset) -> dict[str, Tensor]:
        images = ImageCache(training, calibration, validation)
        statistics = class_statistics(self.flat, training, calibration, images)
        tensors = {
            "centroids": torch.from_numpy(statistics.centroids),
            "confusion": torch.from_numpy(statistics.confusion),
        }
        assert self.model.manifest.cascade
        recipe = Recipe.pick(self.model.manifest.cascade.training.get("recipe", {}))
        sampler = mine(self.model, training, images, self.flat.trunk, recipe)
        tensors["features"], tensors["labels"] = node_examples(sampler)
        for name, dataset in (("calibration", calibration), ("validation", validation)):
            evidence = gather_evidence(self.model, self.flat.trunk, dataset, images)
            for index, (found, features) in enumerate(zip(evidence.proposals, evidence.features, strict=True)):
                tensors[f"{name}.{index}.proposals"] = torch.from_numpy(np.hstack([found.boxes, found.probabilities]))
                tensors[f"{name}.{index}.features"] = features
        return tensors

    def _evidence(self, name: str, dataset: Dataset) -> Evidence:
        indices = range(len(dataset.samples))
        tables = (self.cached[f"{name}.{index}.proposals"].numpy() for index in indices)
        proposals = [Detections(table[:, :4], table[:, 4:], self.classes) for table in tables]
        return Evidence(dataset, proposals, [self.cached[f"{name}.{index}.features"] for index in indices])

    def cascade_for(self, tree: Tree, tokens: int = TOKENS) -> TrainedCascade:
        """Train and calibrate `tree`. Nodes that divide the same classes in the same way are trained once."""
        classifiers = {}
        for fork in all_forks(tree, self.classes):
            key = fork.outcome_of.tobytes(), tokens
            if key not in self._trained:
                self._trained[key] = train_node(fork, self.cached["features"], self.cached["labels"], tokens)
            classifiers[fork.node.name] = self._trained[key]
        return TrainedCascade(tree, classifiers, self.calibration)

    def findings(self, expert: Tree | None, sweep: bool) -> Findings:
        assert self.model.manifest.cascade
        tree = self.model.manifest.cascade.hierarchy
        names = [node.name for node in tree.inner_nodes()]
        own = TrainedCascade(
            tree,
            dict(zip(names, self.own_nodes, strict=True)),
            self.calibration,
            self.model.manifest.cascade.calibration,
        )
        levels = [
            score(test.grouped(tree.level(level)), calibration.grouped(tree.level(level)))
            for level, (test, calibration) in enumerate(self._outcomes(own), 1)
        ]
        contenders = [
            self._contender("Cascade", own),
            self._contender("Cascade, hard routing", own, hard=True),
            self._contender("Detector alone", None),
            self._contender(
                "Flat classifier",
                self.cascade_for(Tree.flat(self.classes), self._tokens_for(_parameters(self.own_nodes))),
            ),
            *([self._contender("Expert's tree", self.cascade_for(expert))] if expert else []),
        ]
        samples = self.validation.dataset.samples
        groupings = {"image": [str(sample.path) for sample in samples], "clip": [clip_of(sample) for sample in samples]}
        ours, *others = ((contender.best_f1.tally, contender.best_f1.threshold) for contender in contenders)
        gains = {
            contender.name: {unit: f1_gain_interval(ours, theirs, groups) for unit, groups in groupings.items()}
            for contender, theirs in zip(contenders[1:], others, strict=True)
        }
        return Findings(self.model.name, len(samples), levels, contenders, gains, self._sweep() if sweep else [])

    def _outcomes(self, cascade: TrainedCascade | None, hard: bool = False) -> list[tuple[Outcome, ...]]:
        """Return each level's outcomes on the validation and the calibration images."""
        parts = (self.validation, self.calibration)
        levels = (
            [Outcome(part.dataset, found) for found in (cascade.refine(part, hard) if cascade else [part.proposals])]
            for part in parts
        )
        return list(zip(*levels, strict=True))

    def _contender(self, name: str, cascade: TrainedCascade | None, hard: bool = False) -> Contender:
        log.info("scoring: %s", name)
        test, calibration = self._outcomes(cascade, hard)[-1]
        settings = [OutputOptions(iou=iou, multi_label=multi) for iou, multi in itertools.product(IOUS, (False, True))]
        scores = {options: score(test, calibration, options) for options in dict.fromkeys([OutputOptions(), *settings])}
        size = _parameters(cascade.classifiers.values()) if cascade else 0
        best_ap50, best_f1 = max(one.ap50 for one in scores.values()), max(scores.values(), key=lambda one: one.f1)
        return Contender(name, size, cascade.tree if cascade else None, scores[OutputOptions()], best_ap50, best_f1)

    def _tokens_for(self, parameters: int) -> int:
        """Return the width at which one flat classifier has about this many parameters."""
        one, two = (
            _parameters([NodeClassifier(self.flat.trunk.width, len(self.classes) + 1, tokens)]) for tokens in (1, 2)
        )
        return max(1 + round((parameters - one) / (two - one)), 1)

    def _sweep(self) -> list[SweepPoint]:
        assert self.model.manifest.cascade
        recipe = SynthesisRecipe.pick(self.model.manifest.cascade.training.get("recipe", {}))
        points, scores = [], {}
        for setting, values in SWEEPS.items():
            for value in values:
                tree = synthesize(self.statistics, dataclasses.replace(recipe, **{setting: value})).tree  # type: ignore[arg-type]
                if tree not in scores:
                    log.info("scoring: %s = %g", setting, value)
                    test, calibration = self._outcomes(self.cascade_for(tree))[-1]
                    scores[tree] = score(test, calibration)
                points.append(SweepPoint(setting, value, tree, scores[tree].ap50, scores[tree].f1))
        return points


def _parameters(networks: Iterable[NodeClassifier]) -> int:
    return sum(parameter.numel() for network in networks for parameter in network.parameters())
