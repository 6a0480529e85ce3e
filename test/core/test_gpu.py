"""The GPU back ends against the CPU wherever a GPU exists, and their parts that need none."""

import numpy as np
import pytest
from support import THERMAL

from hierlight_core import HierLightError, Pipeline, boxes
from hierlight_core.datasets import read_dataset
from hierlight_core.frames.images import read_image
from hierlight_core.inference import backends
from hierlight_core.model import Model, shipped_names
from hierlight_core.options import PipelineOptions


@pytest.fixture(params=shipped_names())
def shipped(request, street):
    """A shipped model, and a picture with many of its objects."""
    if request.param.startswith("visdrone"):
        return Model.open(request.param), street.image
    if not THERMAL.is_dir():
        pytest.skip("the HIT-UAV sample is not beside the checkout")
    crowded = max(read_dataset(THERMAL, "val").samples, key=lambda sample: len(sample.labels))
    return Model.open(request.param), read_image(crowded.path)


def assert_close(detections, expected, tolerance):
    confident = expected[expected.scores > 0.5]
    overlaps = boxes.iou(confident.boxes, detections.boxes)
    assert len(confident) > 10
    assert np.median(overlaps.max(axis=1)) > 1 - tolerance
    assert np.abs(detections.scores[overlaps.argmax(axis=1)] - confident.scores).mean() < tolerance


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 0.01), ("fp16", 0.03), ("int8", 0.1)])
@pytest.mark.parametrize("backend", backends.GPU_BACKENDS)
def test_a_gpu_back_end_agrees_with_the_cpu(street, backend, precision, tolerance):
    if cause := backends.obstacle(backend):
        pytest.skip(f"{backend}: {cause}")
    if (backend, precision) == ("cuda", "int8"):
        pytest.skip("only TensorRT has INT8")
    gpu, cpu = (
        Pipeline.load(backend=backend, precision=precision),
        Pipeline.load(backend="onnxruntime", precision="fp32"),
    )
    for image in (street.image, street.image[:, ::-1], street.image):  # from the second on, a CUDA graph is replayed
        assert_close(gpu(image), cpu(image), tolerance)


def test_the_fp16_graphs_are_well_typed_and_agree_with_fp32(shipped):
    onnx = pytest.importorskip("onnx")
    from hierlight_core.inference.backends.half import to_half

    (model, image), options = shipped, PipelineOptions(backend="onnxruntime", precision="fp32")
    halves = {
        name: to_half(content) for name, content in model.files.items() if name.endswith(".onnx") and "int8" not in name
    }
    for content in halves.values():
        graph = onnx.shape_inference.infer_shapes(
            onnx.load_from_string(content), check_type=True, strict_mode=True
        ).graph
        kinds = {value.name: value.type.tensor_type.elem_type for value in graph.value_info}
        assert {kinds[node.output[0]] for node in graph.node if node.op_type in ("Conv", "Gemm")} == {
            onnx.TensorProto.FLOAT16
        }
    assert_close(Pipeline(model.changed(halves), options)(image), Pipeline(model, options)(image), 0.01)


def test_the_int8_graphs_in_tensorrts_dialect_are_symmetric_and_agree_with_fp32(shipped):
    onnx = pytest.importorskip("onnx")
    from hierlight_core.inference.backends.signed import to_signed

    model, image = shipped
    signed = {name: to_signed(content) for name, content in model.files.items() if "int8" in name}
    assert len(signed) == 2
    for content in signed.values():
        onnx.checker.check_model(content, full_check=True)
        graph = onnx.load_from_string(content).graph
        stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
        pairs = [node for node in graph.node if node.op_type.endswith("uantizeLinear")]
        assert all(stored[node.input[2]].dtype == np.int8 and not stored[node.input[2]].any() for node in pairs)
        assert not any(node.input[0] in stored for node in pairs if node.op_type == "DequantizeLinear")
    ours, exact = (PipelineOptions(backend="onnxruntime", precision=name) for name in ("int8", "fp32"))
    assert_close(Pipeline(model.changed(signed), ours)(image), Pipeline(model, exact)(image), 0.1)


def test_a_gpu_that_goes_unused_is_reported(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(backends, "GPU_DEVICES", (tmp_path,))
    if backends.usable_backends()[0] in backends.GPU_BACKENDS:
        pytest.skip("a GPU library is installed")
    Pipeline.load(cascade=False)
    assert "GPU IS UNUSED" in caplog.text
    assert "cannot import tensorrt" in caplog.text


def test_a_back_end_that_misses_the_reference_boxes_is_refused():
    import msgspec

    model = Model.open("visdrone-n")
    moved = tuple(
        (cell, score, x1 + 5, y1, x2 + 5, y2) for cell, score, x1, y1, x2, y2 in model.manifest.detector.reference
    )
    with pytest.raises(HierLightError, match="misses the model's reference boxes"):
        Pipeline(
            model.changed(detector=msgspec.structs.replace(model.manifest.detector, reference=moved)), PipelineOptions()
        )
