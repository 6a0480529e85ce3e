"""`Pipeline` against the same network run dense in PyTorch: time on 1080p frames, and AP50.

./dev run python benchmarks/sparse_head.py DATA
"""

import argparse
from functools import partial
from pathlib import Path

import torch
from timing import frames_1080p, machine, median_milliseconds

from hierlight_core import Detections, Pipeline, boxes
from hierlight_core.datasets import read_dataset
from hierlight_core.evaluation.precision import average_precision
from hierlight_core.frames.images import Image, read_image
from hierlight_core.inference.detector import proposals
from hierlight_core.inference.letterbox import letterbox
from hierlight_core.networks.blocks import fused
from hierlight_core.options import SCORING_CONFIDENCE
from hierlight_core.training.export import load_detector


class Dense:
    """Does what `pipeline` does, before and after, around the fused dense network."""

    def __init__(self, pipeline: Pipeline, bfloat16: bool):
        self.pipeline, self.network = pipeline, load_detector(pipeline.model)
        fused(self.network)
        self.network.to(memory_format=torch.channels_last)
        self.precision = partial(torch.autocast, "cpu", torch.bfloat16, enabled=bfloat16)

    @torch.inference_mode()
    def __call__(self, image: Image) -> Detections:
        detector = self.pipeline.detector
        canvas, back = letterbox(image, detector.size, detector.input_shape(*image.shape[:2]))
        with self.precision():
            corners, logits = self.network.dense(torch.from_numpy(canvas)[None])
        keep = logits[0].amax(1).sigmoid() >= self.pipeline.threshold
        found = boxes.clip(corners[0, keep].numpy() * back, image.shape[1], image.shape[0])
        cells = Detections(found, logits[0, keep].sigmoid().numpy(), self.pipeline.class_names)
        return self.pipeline.selector(proposals(cells))


def contenders(**settings: object) -> dict[str, Dense | Pipeline]:
    alone = partial(Pipeline.load, cascade=False, **settings)
    return {
        "PyTorch, dense, FP32": Dense(alone(), bfloat16=False),
        "PyTorch, dense, bfloat16": Dense(alone(), bfloat16=True),
        "Pipeline, no cascade": alone(),
        "Pipeline, no cascade, bfloat16": alone(precision="bf16"),
        "Pipeline, no cascade, FP32": alone(precision="fp32"),
        "Pipeline, no cascade, ONNX Runtime": alone(backend="onnxruntime"),
        "Pipeline": Pipeline.load(**settings),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="Labelled images that the model was not trained on")
    parser.add_argument("--model", default="visdrone-n")
    parser.add_argument("--size", type=int)
    arguments = parser.parse_args()
    dataset, settings = read_dataset(arguments.data, "val"), {"model": arguments.model, "size": arguments.size}
    times = median_milliseconds(contenders(**settings), frames_1080p(dataset, 40))
    images = [read_image(sample.path) for sample in dataset.samples]
    print(f"{machine()}\n\n| | ms | Speed-up | AP50 |\n| --- | --- | --- | --- |")
    for name, run in contenders(confidence=SCORING_CONFIDENCE, **settings).items():
        ap50 = average_precision(dataset, [run(image) for image in images]).ap50
        print(f"| {name} | {times[name]:.1f} | {times['PyTorch, dense, FP32'] / times[name]:.2f}× | {100 * ap50:.2f} |")


if __name__ == "__main__":
    main()
