"""Ultralytics' own ONNX exports as stage 0, against Ultralytics' own predictions."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")

import hierlight_core.training  # noqa: F401  switches Ultralytics' telemetry off
from hierlight_core import HierLightError, Pipeline, boxes
from hierlight_core.model import SHIPPED


@pytest.mark.parametrize(
    ("config", "settings"), [("yolo11n", {}), ("yolo11n", {"dynamic": True}), ("yolo26n", {"end2end": True})]
)
def test_a_stock_export_gives_the_boxes_that_ultralytics_gives(street, tmp_path, monkeypatch, config, settings):
    from ultralytics import YOLO

    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    model, image = YOLO(f"{config}.yaml"), np.ascontiguousarray(street.image[:640, :640])
    model.model.names = {label: f"thing {label}" for label in range(80)}
    for module in model.model.modules():  # random weights see nothing until their normalisation has met a picture
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    model.model.train()(torch.from_numpy(image[None, ::2, ::2, ::-1] / 255).float().permute(0, 3, 1, 2))
    path = model.export(format="onnx", imgsz=320, simplify=False, **settings)

    theirs = YOLO(path, task="detect").predict(image, imgsz=320, conf=1e-4, iou=0.5, verbose=False)[0].boxes.numpy()[:5]
    ours = Pipeline.load(path, confidence=float(theirs.conf.min()) * 0.9, precision="fp32")
    found = ours.detector.candidates(image, ours.threshold)
    assert ours.class_names[7] == "thing 7"
    same = (boxes.iou(theirs.xyxy, found.boxes) > 0.99) & (theirs.cls[:, None] == found.labels)
    assert (same & np.isclose(theirs.conf[:, None], found.scores, rtol=0.01)).any(axis=1).tolist() == [True] * 5
    assert ours(image).scores[0] == pytest.approx(theirs.conf[0], rel=0.01)


def test_an_onnx_file_that_is_no_stock_detector_is_refused(tmp_path):
    with pytest.raises(HierLightError, match="give its folder"):
        Pipeline.load(SHIPPED / "visdrone-n" / "detector.onnx")
    (tmp_path / "cut.onnx").write_bytes((SHIPPED / "visdrone-n" / "detector.onnx").read_bytes()[:9999])
    with pytest.raises(HierLightError, match=r"cut\.onnx: not an ONNX model"):
        Pipeline.load(tmp_path / "cut.onnx")
