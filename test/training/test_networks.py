"""The networks against the paper, and the exported graphs against torch."""

import copy

import numpy as np
import onnx
import pytest

torch = pytest.importorskip("torch")

from hierlight_core import HierLightError, boxes
from hierlight_core.inference.backends import compile_graph
from hierlight_core.inference.cascade import Scene, Stage
from hierlight_core.inference.crops import aspects, cut_crops
from hierlight_core.inference.detector import Detector
from hierlight_core.inference.runtime import Runtime
from hierlight_core.model import DetectorEntry, Manifest, Model
from hierlight_core.networks.architecture import Body, read_architecture
from hierlight_core.networks.blocks import IRDCB, LDown, fused
from hierlight_core.networks.detector import DetectorNetwork
from hierlight_core.options import CascadeOptions, RuntimeOptions
from hierlight_core.training.ablation import TABLES
from hierlight_core.training.export import EXACT, export_detector, load_cascade, load_detector, to_onnx
from hierlight_core.training.transfer import starting_detector

BACKENDS = ["openvino", "onnxruntime"]


@pytest.fixture(scope="module")
def model():
    return Model.open("visdrone-n")


def runtime(model, backend):
    return Runtime(model, RuntimeOptions(backend=backend, precision="fp32"))


@pytest.mark.parametrize(("scale", "millions", "gflops"), [("n", 2.2, 11.7), ("s", 7.8, 33.7), ("m", 17.9, 88.2)])
def test_sizes_are_within_3_percent_of_the_papers_table_1(scale, millions, gflops):
    size = DetectorNetwork(read_architecture(f"hierlight-{scale}"), 10).size()
    assert size == pytest.approx((millions * 1e6, gflops), rel=0.03)


def kernels(module):
    return [tuple(layer.weight.shape) for layer in module.modules() if isinstance(layer, torch.nn.Conv2d)]


def test_an_irdcb_unit_expands_filters_twice_compresses_and_adds():
    (unit,) = IRDCB(16, 16, expansion=3).eval().units
    assert kernels(unit) == [(24, 8, 1, 1), (24, 1, 3, 3), (24, 1, 3, 3), (8, 24, 1, 1)]
    torch.nn.init.zeros_(unit[-1].conv.weight)
    x = torch.rand(1, 8, 4, 4)
    assert torch.equal(unit(x), x)


def test_ldown_is_depthwise_with_a_stride_then_pointwise():
    assert kernels(LDown(8, 16)) == [(8, 1, 3, 3), (16, 8, 1, 1)]
    assert LDown(8, 16)(torch.rand(1, 8, 6, 6)).shape == (1, 16, 3, 3)


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_sparse_head_gives_torchs_dense_boxes_at_every_cell_borders_included(model, street, backend):
    image = np.ascontiguousarray(street.image[200:488, 300:812])  # already a network shape, and over one chunk of cells
    cells = Detector(runtime(model, backend), 512).candidates(image, threshold=0)
    with torch.no_grad():
        corners, logits = load_detector(model).dense(torch.from_numpy(image)[None])
    assert len(cells) == corners.shape[1]
    np.testing.assert_allclose(cells.probabilities, logits[0].sigmoid(), atol=0.01)
    errors = np.abs(cells.boxes - boxes.clip(corners[0].numpy(), 512, 288))
    strides = np.repeat([4, 8, 16, 32], [512 * 288 // stride**2 for stride in (4, 8, 16, 32)])
    assert (errors.max(axis=1) / strides).max() < 0.05


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_cascades_graphs_agree_with_torch(model, street, backend):
    running, scene = runtime(model, backend), Scene(street.image)
    proposals = Detector(running, None)(street.image, 1e-4)[:32]
    proposals = Stage(running, 1, CascadeOptions())(scene, proposals)
    flat, nodes = load_cascade(model)
    features = flat.trunk(
        *map(torch.from_numpy, (cut_crops(street.image, proposals.boxes, flat.trunk.crop), aspects(proposals.boxes)))
    ).detach()
    np.testing.assert_allclose(scene.features, features, rtol=0.005, atol=0.02)
    for index, node in enumerate(nodes):
        (logits,) = running.shared_session(f"cascade-node-{index}.onnx")([features.numpy()])
        np.testing.assert_allclose(logits, node(features).detach(), atol=1e-3)


def test_fusing_changes_no_output(model, street):
    network = load_detector(model)
    folded, image = copy.deepcopy(network), torch.from_numpy(street.image[:128, :128])[None]
    fused(folded)
    with torch.no_grad():
        torch.testing.assert_close(folded.dense(image), network.dense(image), atol=0.01, rtol=1e-3)


def test_nan_from_a_model_is_an_error_not_an_empty_scene(model, street):
    network = load_detector(model)
    network.score[1][-1].bias.data[3] = torch.nan
    broken = model.changed(export_detector(network))
    for backend in BACKENDS:
        with pytest.raises(HierLightError, match="not finite"):
            Detector(runtime(broken, backend), 320)(street.image, 0.3)


@pytest.mark.parametrize("row", sorted({row[1:2] + row[3:] for rows in TABLES.values() for row in rows}))
def test_each_ablation_is_near_the_papers_size(row):
    name, millions, gflops = row
    assert DetectorNetwork(read_architecture(name), 10).size() == pytest.approx((millions * 1e6, gflops), rel=0.04)


def test_fine_tuning_keeps_the_network_and_the_classes_that_share_a_name(model, street):
    old, new = load_detector(model), starting_detector(model, "", ["kite", "Car"]).eval()
    image = torch.from_numpy(street.image[:128, :128])[None]
    with torch.no_grad():
        (old_boxes, old_logits), (new_boxes, new_logits) = old.dense(image), new.dense(image)
    torch.testing.assert_close(new_boxes, old_boxes)
    torch.testing.assert_close(new_logits[..., 1], old_logits[..., 3], atol=1e-4, rtol=1e-4)


@pytest.fixture(scope="module")
def edge(street):
    """An untrained edge detector, whose normalisations have seen a picture."""
    torch.manual_seed(0)
    network = DetectorNetwork(read_architecture("hierlight-edge"), 10)
    with torch.no_grad():
        for _ in range(100):
            network(torch.from_numpy(street.image[200:264, 300:428])[None])
    return network.eval()


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_direct_head_with_folded_shortcuts_gives_torchs_boxes_at_every_cell(model, edge, street, backend):
    entry = DetectorEntry(edge.architecture, (8, 16), 512, 0.25)
    exported = Model(
        "edge", Manifest(classes=model.manifest.classes, licence="", detector=entry), export_detector(edge)
    )
    assert set(exported.files) == {"detector.onnx", "detector.safetensors"}
    graph = onnx.load_from_string(exported.files["detector.onnx"]).graph
    assert not [node for node in graph.node if node.op_type == "Concat" and node.name.startswith("/body/")]
    image = np.ascontiguousarray(street.image[200:488, 300:812])
    cells = Detector(runtime(exported, backend), 512).candidates(image, threshold=0)
    with torch.no_grad():
        corners, logits = edge.dense(torch.from_numpy(image)[None])
    np.testing.assert_allclose(np.log(cells.probabilities), torch.nn.functional.logsigmoid(logits[0]), atol=0.1)
    np.testing.assert_allclose(cells.boxes, boxes.clip(corners[0].numpy(), 512, 288), atol=0.3)


def test_a_layer_is_frozen_only_while_it_has_pretrained_weights():
    def frozen(architecture):
        parameters = DetectorNetwork(architecture, 2).named_parameters()
        return {name.split(".")[2] for name, parameter in parameters if not parameter.requires_grad}

    assert frozen(read_architecture("hierlight-edge")) == {"D1"}
    assert not frozen(read_architecture("hierlight-edge") | {"pretrained": None})


@pytest.mark.parametrize("options", [{}, {"groups": 2}, {"stride": 2}, {"kernel": 3}], ids=str)
def test_any_convolution_of_joined_maps_exports_unchanged(street, options):
    layers = {
        "fine": {"block": "Conv", "channels": 8},
        "coarse": {"block": "Conv", "channels": 16, "stride": 2},
        "joined": {"block": "Conv", "channels": 8, "from": ["coarse", "fine"], **options},
    }
    body = Body({"scale": {"width": 1, "max_channels": 16}, "layers": layers, "outputs": ["joined"]}).eval()
    image = torch.from_numpy(street.image[None, 300:332, 400:432].copy())
    session = compile_graph(to_onnx(body, Body.forward, {"image": (image, {})}, ["maps"]), {}, EXACT)
    np.testing.assert_allclose(session([image.numpy()])[0], body(image)[0].detach(), atol=2e-3)
