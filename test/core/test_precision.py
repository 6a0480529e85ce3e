"""INT8, and when it is the default."""

import json
import os
import subprocess
import sys

import msgspec
import numpy as np
import pytest

from hierlight_core import HierLightError, Pipeline, boxes
from hierlight_core.inference import backends, precision
from hierlight_core.inference.cascade import BATCH, TRUNK_GRAPH
from hierlight_core.inference.crops import aspects, cut_crops
from hierlight_core.inference.runtime import Runtime
from hierlight_core.model import DETECTOR_GRAPH, Model, int8_graph
from hierlight_core.options import DEFAULT_MODEL, PipelineOptions, RuntimeOptions

BEST_LOGITS = """
import sys, numpy
from hierlight_core import model, options
from hierlight_core.inference import backends
graph = model.Model.open(options.DEFAULT_MODEL).file("detector.int8.onnx")
settings = options.RuntimeOptions(backend="openvino", precision="fp32")
session = backends.compile_graph(graph, {"height": 288, "width": 512}, settings)
print(session([numpy.load(sys.argv[1])])[0].tolist())
"""


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return Model.open(DEFAULT_MODEL)


@pytest.mark.parametrize("backend", backends.cpu_backends())
def test_int8_finds_what_fp32_finds(street, backend):
    found, exact = (Pipeline.load(backend=backend, precision=name)(street.image) for name in ("int8", "fp32"))
    confident = exact[exact.scores > 0.5]
    assert len(confident) > 10
    assert np.mean(boxes.iou(confident.boxes, found.boxes).max(axis=1) > 0.7) > 0.9
    assert not np.array_equal(found.scores, exact.scores)


@pytest.mark.parametrize(
    ("loss", "int8_seconds", "expected"), [(0.01, 1, "int8"), (0.011, 1, "bf16"), (0, 3, "bf16"), (None, 1, "bf16")]
)
def test_int8_is_the_default_only_where_it_loses_little_and_is_faster(model, monkeypatch, loss, int8_seconds, expected):
    monkeypatch.setattr(precision, "_seconds", lambda _, options: int8_seconds if options.precision == "int8" else 2)
    model, options = (
        model.changed(int8_losses={} if loss is None else {DETECTOR_GRAPH: loss}),
        RuntimeOptions(backend="onnxruntime"),
    )
    assert precision.choose_precision(model, options) == expected
    monkeypatch.delattr(precision, "_seconds")  # the answer is remembered
    assert precision.choose_precision(model, options) == expected
    assert precision.choose_precision(model, RuntimeOptions(backend="tensorrt")) == "fp16"


def test_a_trunk_that_loses_too_much_stays_float_unless_int8_is_asked_for(model):
    model = model.changed(int8_losses={DETECTOR_GRAPH: 0.002, TRUNK_GRAPH: 0.02})
    assert precision.int8_graphs(model, "auto") == {DETECTOR_GRAPH}
    assert precision.int8_graphs(model, "int8") == {DETECTOR_GRAPH, TRUNK_GRAPH}


@pytest.mark.parametrize("backend", backends.cpu_backends())
def test_the_int8_trunk_gives_the_float_features_call_after_call(model, street, backend):
    corners = np.resize(street.truth.boxes, (BATCH, 4))
    inputs = [cut_crops(street.image, corners, model.manifest.cascade.crop), aspects(corners)]
    twin, exact = (
        Runtime(model, RuntimeOptions(backend=backend, precision=name)).shared_session(TRUNK_GRAPH)
        for name in ("int8", "fp32")
    )
    for _ in range(3):
        assert 0 < np.abs(twin(inputs)[0] - exact(inputs)[0]).mean() < 0.15


def test_a_back_end_that_misses_the_reference_features_is_refused(model):
    cascade = model.manifest.cascade
    shifted = msgspec.structs.replace(cascade, reference=tuple(np.add(cascade.reference, 0.5)))
    with pytest.raises(HierLightError, match="misses the cascade's reference features"):
        Pipeline(model.changed(cascade=shifted), PipelineOptions())


def test_a_precision_that_cannot_be_had_is_refused(model):
    with pytest.raises(HierLightError, match="export --data"):
        Pipeline(model.changed(int8_losses={}), PipelineOptions(precision="int8"))
    with pytest.raises(HierLightError, match="fp16"):
        Pipeline(model, PipelineOptions(backend="onnxruntime", precision="fp16"))


def test_the_class_logits_are_not_quantised(model, street):
    image = np.ascontiguousarray(street.image[None, :288, :512])
    options = RuntimeOptions(backend="onnxruntime", precision="int8")
    logits = backends.compile_graph(model.file(int8_graph(DETECTOR_GRAPH)), {}, options)([image])[1]
    assert len(np.unique(logits[0, 0])) > 4 * 256


@pytest.mark.skipif("openvino" not in backends.cpu_backends(), reason="needs OpenVINO")
def test_a_cpu_without_vnni_gives_the_same_int8_scores(street, tmp_path):
    np.save(tmp_path / "image.npy", street.image[None, :288, :512])
    results = []
    for cap in ("ALL", "AVX2"):  # the cap does not reach OpenVINO's choice of bfloat16, so the script asks for FP32
        command = [sys.executable, "-c", BEST_LOGITS, tmp_path / "image.npy"]
        results.append(json.loads(subprocess.check_output(command, env=os.environ | {"ONEDNN_MAX_CPU_ISA": cap})))
    assert np.abs(np.subtract(*results)).mean() < 0.1
