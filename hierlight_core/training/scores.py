"""Score a model's exported graphs, as `hierlight evaluate` would."""

import logging

from hierlight_core.datasets import Dataset
from hierlight_core.errors import HierLightError
from hierlight_core.evaluation.assessment import assess
from hierlight_core.evaluation.entrants import run_models
from hierlight_core.evaluation.precision import Precision
from hierlight_core.inference.backends import cpu_backends
from hierlight_core.model import Model
from hierlight_core.options import SCORING_CONFIDENCE, PipelineOptions, ScoringOptions
from hierlight_core.pipeline import Pipeline

log = logging.getLogger(__name__)


def score(model: Model, dataset: Dataset, int8: bool) -> dict[str, Precision]:
    """Return the figures of the detector alone and, if it has one, with the cascade."""
    modes = {"detector alone": False} | ({"with cascade": True} if model.depth else {})
    settings = {"backend": cpu_backends()[0], "precision": "int8" if int8 else "bf16", "confidence": SCORING_CONFIDENCE}
    pipelines = [Pipeline(model, PipelineOptions.pick(settings | {"cascade": cascade})) for cascade in modes.values()]
    verdicts = assess(dataset, run_models(pipelines, dataset), ScoringOptions()).verdicts
    return {mode: verdict.precision for mode, verdict in zip(modes, verdicts, strict=True)}


def with_scores(model: Model, validation: Dataset | None) -> Model:
    scores = {}
    if validation and validation.class_counts().any():
        try:
            for int8 in (False, True) if model.manifest.int8_losses else (False,):
                for mode, figures in score(model, validation, int8).items():
                    title = f"validation images, {mode}{', INT8' * int8}"
                    scores[title] = {"ap50": round(figures.ap50, 4), "ap": round(figures.ap, 4)}
        except HierLightError as error:  # a fault in the val split must not cost the model
            log.warning("not scored: %s", error)
    return model.changed(scores=scores)
