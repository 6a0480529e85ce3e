"""INT8 twins of the two heavy graphs: calibrated on training images, and scored on the calibration split."""

import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import torch
from onnxruntime import quantization

from hierlight_core.datasets import Dataset
from hierlight_core.errors import HierLightError
from hierlight_core.inference.cascade import BATCH, TRUNK_GRAPH
from hierlight_core.inference.crops import aspects, cut_crops
from hierlight_core.inference.letterbox import input_shape, letterbox
from hierlight_core.model import DETECTOR_GRAPH, Model, int8_graph
from hierlight_core.networks.architecture import normalised
from hierlight_core.training.activations import Tensors, ranges
from hierlight_core.training.rewrites import widen_kernels
from hierlight_core.training.rounding import round_kernels
from hierlight_core.training.scores import score
from hierlight_core.training.splits import Splits

IMAGES = 32
OPTIONS = {
    "OpTypesToExcludeOutputQuantization": ["Conv", "Add"],  # whatever reads them quantises them, after the activation
    "ForceQuantizeNoInputCheck": True,  # or upsampling stays in float
}
Feeds = Iterator[Tensors]

log = logging.getLogger(__name__)


def with_int8(model: Model, splits: Splits) -> Model:
    """Return `model` with INT8 graphs and what they lose. It gets none whose loss cannot be measured."""
    if not splits.calibration.class_counts().any():
        return model
    feeds = {DETECTOR_GRAPH: _frames} | ({TRUNK_GRAPH: _crops} if model.depth else {})
    model, before = model.changed(int8_losses={}), score(model, splits.calibration, int8=False)
    for graph, feed in feeds.items():
        losses = model.manifest.int8_losses
        files = {int8_graph(graph): quantised(model.file(graph), list(feed(model, splits.training)))}
        try:
            after = score(model.changed(files, int8_losses=losses | {graph: 0}), splits.calibration, int8=True)
        except HierLightError as error:
            log.warning("no INT8 for %s: %s", graph, error)
            break
        loss = max(before[mode].ap50 - after[mode].ap50 for mode in before)
        log.info("with %s in INT8, the calibration images lose %.1f AP50", graph, 100 * loss)
        model = model.changed(files, int8_losses=losses | {graph: round(loss, 4)})
    return model


def quantised(content: bytes, examples: list[Tensors]) -> bytes:
    """Quantise the convolutions' inputs and kernels, and what joins them. What the last ones put out stays float."""
    model = onnx.load_from_string(content)
    widen_kernels(model.graph)
    round_kernels(model, examples)
    read: set[str] = set()
    chosen = []
    for node in reversed(model.graph.node):
        if node.op_type == "Conv" or read.intersection(node.output):
            read.update(node.input)
            chosen.append(node.name)
    computed = [name for node in model.graph.node for name in node.output if name in read]
    limits = ranges(model, computed, examples)
    pixels = next(node.input[0] for node in model.graph.node if node.op_type == "Conv")
    limits[pixels] = normalised(torch.tensor([0, 255])).numpy()  # so that each grey level is one step
    overrides = {name: [{"rmin": low, "rmax": high}] for name, (low, high) in limits.items()}
    last = iter(examples[-1:])  # the quantiser insists on ranges of its own, which ours override
    logging.disable(logging.WARNING)  # its advice to pre-process the graph, on the root logger
    try:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "int8.onnx")
            quantization.quantize_static(
                model,
                path,
                SimpleNamespace(get_next=lambda: next(last, None)),
                op_types_to_quantize=["Conv", "Add", "Concat", "Resize", "Split", "MaxPool"],
                nodes_to_quantize=chosen,
                activation_type=quantization.QuantType.QUInt8,
                per_channel=True,
                reduce_range=True,  # with all 8 bits in the kernels, sums overflow on a CPU without VNNI
                extra_options=OPTIONS | {"TensorQuantOverrides": overrides},
            )
            return path.read_bytes()
    finally:
        logging.disable(logging.NOTSET)


def _spread(dataset: Dataset) -> Dataset:
    labelled = np.flatnonzero([len(sample.labels) for sample in dataset.samples])
    return dataset.subset(np.isin(np.arange(len(dataset.samples)), labelled[:: -(-len(labelled) // IMAGES)]).tolist())


def _frames(model: Model, dataset: Dataset) -> Feeds:
    size = model.manifest.detector.size
    for image in _spread(dataset).images():
        yield {"image": letterbox(image, size, input_shape(image.shape[0], image.shape[1], size))[0][None]}


def _crops(model: Model, dataset: Dataset) -> Feeds:
    assert model.manifest.cascade
    chosen = _spread(dataset)
    for sample, image in zip(chosen.samples, chosen.images(), strict=True):
        corners = np.resize(sample.boxes, (BATCH, 4))
        yield {"crops": cut_crops(image, corners, model.manifest.cascade.crop), "aspects": aspects(corners)}
