"""Turn trained networks into the files of a model folder, and back."""

import copy
import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import cv2
import msgspec
import numpy as np
import onnx
import safetensors.torch
import torch
from torch import Tensor, nn

from hierlight_core import boxes
from hierlight_core.errors import HierLightError
from hierlight_core.frames.flight import Flight
from hierlight_core.frames.scenery import drawn_ground
from hierlight_core.hierarchy.routing import all_forks
from hierlight_core.inference.cascade import BATCH, TRUNK_GRAPH, node_graph, reference_features
from hierlight_core.inference.detector import REFERENCE_IMAGE, Detector, best_cells, box_graph
from hierlight_core.inference.runtime import Runtime
from hierlight_core.model import DETECTOR_GRAPH, Model
from hierlight_core.networks.blocks import fused
from hierlight_core.networks.cascade import FlatClassifier, NodeClassifier, Trunk
from hierlight_core.networks.detector import BoxBranch, DetectorNetwork, distances
from hierlight_core.options import RuntimeOptions
from hierlight_core.training.rewrites import convolve_before_upsampling, halve_kernels

OPSET = 17  # TensorRT 10.3 and Humble's ONNX Runtime both read it
REFERENCE_SIZE, REFERENCE_CELLS = (384, 216), 24
EXACT = RuntimeOptions(backend="onnxruntime", precision="fp32")
Axes = dict[int, str]


class _Call(nn.Module):
    """A function of a module, in the form that the exporter takes."""

    def __init__(self, module: nn.Module, function: Callable[..., Any]):
        super().__init__()
        self.module, self.function = module, function

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(self.module, *inputs)


def to_onnx(
    module: nn.Module, function: Callable[..., Any], inputs: dict[str, tuple[Tensor, Axes]], outputs: Sequence[str]
) -> bytes:
    """Trace `function(module, *inputs)`. Each input is an example, and the names of its free axes."""
    module = copy.deepcopy(module)
    fused(module)
    buffer = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Call(module, function).eval(),
            tuple(example for example, _ in inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={name: axes for name, (_, axes) in inputs.items()},
            opset_version=OPSET,
            dynamo=False,  # a tenth of the time, and plain graphs at this opset
        )
    graph = onnx.load_from_string(buffer.getvalue())
    convolve_before_upsampling(graph)
    halve_kernels(graph.graph)
    return graph.SerializeToString()


def round_to_stored(network: nn.Module) -> dict[str, Tensor]:
    """Round `network`'s matrices and kernels to float16, in place, so that it equals what is stored. Return that."""
    state = {
        name: (value.half() if value.ndim > 1 else value).contiguous() for name, value in network.state_dict().items()
    }
    network.load_state_dict(state)
    return state


def export_detector(network: DetectorNetwork) -> dict[str, bytes]:
    files = {"detector.safetensors": safetensors.torch.save(round_to_stored(network))}
    image = {"image": (torch.zeros(1, 64, 96, 3, dtype=torch.uint8), {1: "height", 2: "width"})}
    if network.direct:
        return files | {DETECTOR_GRAPH: to_onnx(network, _score_cells, image, ["best", "logits", "distances"])}
    outputs = ["best", "logits", *(f"features_{level}" for level in range(len(network.box)))]
    files[DETECTOR_GRAPH] = to_onnx(network, _score_cells, image, outputs)
    for level, (branch, channels) in enumerate(zip(network.box, network.body.channels, strict=True)):
        inputs = {
            "patches": (torch.zeros(5, 9 * channels), {0: "rows"}),
            "neighbours": (torch.zeros(3, 9, dtype=torch.int32), {0: "cells"}),
        }
        files[box_graph(level)] = to_onnx(branch, _reach, inputs, ["distances"])
    return files


def _score_cells(network: DetectorNetwork, image: Tensor) -> tuple[Tensor, ...]:
    """Return the (1, cells) best logits, all (1, classes, cells) logits, and what the boxes come from.

    That is the (1, 4, cells) distances of a direct head, or else each level's (1, cells, C) features.
    """
    features = network.body(image)
    logits = torch.cat([score(x).flatten(2) for score, x in zip(network.score, features, strict=True)], 2)
    if network.direct:
        reach = [box.maps(x).flatten(2) for box, x in zip(network.box, features, strict=True)]  # type: ignore[operator]
        return logits.amax(1), logits, torch.cat(reach, 2)
    # OpenVINO sees that this order is the one it computes in. A permutation of four axes costs a fifth of the time.
    return logits.amax(1), logits, *(x.flatten(2).transpose(1, 2) for x in features)


def _reach(branch: BoxBranch, patches: Tensor, neighbours: Tensor) -> Tensor:
    return distances(branch.sparse(patches, neighbours))


def load_detector(model: Model) -> DetectorNetwork:
    network = DetectorNetwork(model.manifest.detector.architecture, len(model.manifest.classes))
    network.load_state_dict(safetensors.torch.load(model.file("detector.safetensors")))
    return network.eval()


def export_cascade(flat: FlatClassifier, nodes: Sequence[NodeClassifier]) -> dict[str, bytes]:
    """`nodes` are in the order of `Tree.inner_nodes`. The flat head is stored, for synthesis, but is never run."""
    files = {"cascade.safetensors": safetensors.torch.save(round_to_stored(_whole(flat, nodes)))}
    trunk = flat.trunk
    crops = torch.zeros(BATCH, trunk.crop.side, trunk.crop.side, 3, dtype=torch.uint8)
    inputs: dict[str, tuple[Tensor, Axes]] = {"crops": (crops, {}), "aspects": (torch.zeros(BATCH, 1), {})}
    files[TRUNK_GRAPH] = to_onnx(trunk, Trunk.forward, inputs, ["features"])
    for index, node in enumerate(nodes):
        files[node_graph(index)] = to_onnx(
            node, NodeClassifier.forward, {"features": (torch.zeros(BATCH, trunk.width), {})}, ["logits"]
        )
    return files


def load_cascade(model: Model) -> tuple[FlatClassifier, list[NodeClassifier]]:
    entry = model.manifest.cascade
    if entry is None:
        raise HierLightError(
            f"{model.name}: has no cascade; add one with `hierlight train --only cascade --from {model.name}`"
        )
    flat = FlatClassifier(entry.architecture, len(model.manifest.classes))
    nodes = [
        NodeClassifier(flat.trunk.width, fork.outcomes) for fork in all_forks(entry.hierarchy, model.manifest.classes)
    ]
    _whole(flat, nodes).eval().load_state_dict(safetensors.torch.load(model.file("cascade.safetensors")))
    return flat, nodes


def _whole(flat: FlatClassifier, nodes: Sequence[NodeClassifier]) -> nn.Module:
    return nn.ModuleDict({"flat": flat, "nodes": nn.ModuleList(nodes)})


def export_model(model: Model) -> Model:
    """Return `model` with its float graphs written anew from its weights."""
    files = export_detector(load_detector(model)) | (export_cascade(*load_cascade(model)) if model.depth else {})
    model = with_reference(model.changed(files))
    return with_trunk_reference(model) if model.depth else model


def with_reference(model: Model) -> Model:
    """Return `model` with a drawn picture and its best cells there, which every back end must then reproduce."""
    image = cv2.resize(Flight(drawn_ground()).frame(0).image, REFERENCE_SIZE, interpolation=cv2.INTER_AREA)
    entry = msgspec.structs.replace(model.manifest.detector, reference=())
    detector = Detector(Runtime(model.changed(detector=entry), EXACT), None)
    cells, found = detector.at_cells(
        image, entry.size, lambda best: best_cells(best, min(REFERENCE_CELLS, len(best) - 1))
    )
    table = np.c_[found.scores, found.boxes].astype(float).round(4).tolist()
    solid = boxes.sizes(found.boxes).min(axis=1) > 0  # a cell in the letterbox's margin has no box
    reference = tuple((int(cells[row]), *table[row]) for row in np.flatnonzero(solid))
    files = {REFERENCE_IMAGE: cv2.imencode(".png", image)[1].tobytes()}
    return model.changed(files, detector=msgspec.structs.replace(entry, reference=reference))


def with_trunk_reference(model: Model) -> Model:
    assert model.manifest.cascade
    features = reference_features(Runtime(model, EXACT)).astype(float).round(3).tolist()
    return model.changed(cascade=msgspec.structs.replace(model.manifest.cascade, reference=tuple(features)))
