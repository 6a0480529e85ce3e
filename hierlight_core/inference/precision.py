"""Which number format a model runs in, on a back end."""

import time
import timeit

import cv2
import numpy as np

from hierlight_core.errors import HierLightError
from hierlight_core.inference.backends import GPU_BACKENDS, compile_graph
from hierlight_core.inference.backends.cache import cached
from hierlight_core.model import DETECTOR_GRAPH, Model, int8_graph
from hierlight_core.options import RuntimeOptions

MAX_INT8_LOSS = 0.01  # of AP50
TRIAL_HEIGHT, TRIAL_WIDTH, TRIALS = 288, 512, 5


def choose_precision(model: Model, options: RuntimeOptions) -> str:
    """`options` names a back end, not auto."""
    wanted, backend = options.precision, options.backend
    on_gpu = backend in GPU_BACKENDS
    if wanted == "auto":
        if on_gpu:
            return "fp16"
        return "int8" if DETECTOR_GRAPH in int8_graphs(model, wanted) and _int8_is_faster(model, backend) else "bf16"
    if wanted == ("bf16" if on_gpu else "fp16") or (wanted, backend) == ("int8", "cuda"):
        raise HierLightError(f"precision {wanted}: the back end {backend} does not have it")
    if wanted == "int8" and not model.manifest.int8_losses:
        raise HierLightError(f"{model.name}: has no INT8 graphs; add them with `hierlight export --data`")
    return wanted


def int8_graphs(model: Model, wanted: str) -> set[str]:
    """Return the graphs whose twins run at precision int8: all if the user `wanted` it, else those that lose little."""
    losses = model.manifest.int8_losses
    return {graph for graph, loss in losses.items() if wanted == "int8" or loss <= MAX_INT8_LOSS}


def _int8_is_faster(model: Model, backend: str) -> bool:
    """Time both, once per model and kind of CPU."""
    graphs = {"int8": model.file(int8_graph(DETECTOR_GRAPH)), "bf16": model.file(DETECTOR_GRAPH)}

    def race() -> bytes:
        int8, other = (
            _seconds(graphs[name], RuntimeOptions(backend=backend, precision=name, threads=1)) for name in graphs
        )
        return bytes([int8 < other])

    return bool(cached(graphs["int8"], f"{backend} {cv2.getCPUFeaturesLine()}", race, any))


def _seconds(graph: bytes, options: RuntimeOptions) -> float:
    """Return the least CPU time of a few runs, which hardly depends on what else the machine is doing."""
    session = compile_graph(graph, {"height": TRIAL_HEIGHT, "width": TRIAL_WIDTH}, options)
    image = np.zeros((1, TRIAL_HEIGHT, TRIAL_WIDTH, 3), np.uint8)
    return min(timeit.repeat(lambda: session([image]), timer=time.process_time, repeat=TRIALS, number=1))
