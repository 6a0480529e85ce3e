"""A bag with a truth topic as a data set, and the other way round."""

import dataclasses
import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from hierlight_core.datasets.builder import IGNORED, WHOLE, Builder, Splits
from hierlight_core.datasets.dataset import Dataset, Sample
from hierlight_core.detections import Detections
from hierlight_core.errors import HierLightError
from hierlight_core.frames.images import Image, image_shape
from hierlight_core.options import RecordOptions
from hierlight_core.wire.bag import COMPRESSED, DETECTIONS, IMAGE, Bag, BagWriter, is_bag
from hierlight_core.wire.cdr import Header
from hierlight_core.wire.class_map import ClassMap
from hierlight_core.wire.detections import decode_detections, encode_detections
from hierlight_core.wire.images import ImageMessage, encode_compressed, encode_image, encode_png

IMAGE_TOPIC, TRUTH_TOPIC = "/camera/image_raw", "/truth"
NOTES = "hierlight"  # the key of the bag's custom data, which holds the classes and each image's digest
FIRST_STAMP = 10**18


def splits(path: Path) -> Splits:
    return {WHOLE: partial(_read, path)} if is_bag(path) else {}


def _read(path: Path) -> Dataset:
    with Bag(path) as bag:
        if TRUTH_TOPIC not in bag.topics(DETECTIONS):
            raise HierLightError(
                f"{path}: has no {TRUTH_TOPIC} topic; label some of its frames with `hierlight extract`"
            )
        notes = json.loads(bag.notes.get(NOTES, "{}"))
        truths = [decode_detections(content, ClassMap()) for _, content in bag.messages(TRUTH_TOPIC)]
    builder = Builder(
        path, [*notes.get("classes", []), *sorted({found.class_names[n] for _, found in truths for n in found.labels})]
    )
    for header, found in truths:
        labels = [
            (*box, found.class_names[label]) for box, label in zip(found.boxes.tolist(), found.labels, strict=True)
        ]
        builder.add(path / str(header.nanoseconds), labels)
    dataset, digests = builder.finish(), notes.get("digests", {})
    samples = tuple(
        dataclasses.replace(sample, recorded_digest=digests.get(sample.path.name, "")) for sample in dataset.samples
    )
    return Dataset(dataset.class_names, samples, partial(_images, path))


def _images(path: Path, samples: Sequence[Sample]) -> Iterator[Image]:
    """Stream the frames of `samples`, which are in the bag's order."""
    with Bag(path) as bag:
        topic = bag.choose(IMAGE_TOPIC if IMAGE_TOPIC in bag.topics(IMAGE) else "", IMAGE, COMPRESSED)
        messages = (ImageMessage(content, topic in bag.topics(COMPRESSED)) for _, content in bag.messages(topic))
        for sample in samples:
            message = next((message for message in messages if message.header.nanoseconds == sample.stamp), None)
            if message is None:
                raise HierLightError(f"{path}: {topic} has no frame with the truth's stamp {sample.stamp}")
            yield message.pixels()


def record(dataset: Dataset, path: Path, options: RecordOptions) -> Iterator[Sample]:
    """Write a bag of the images and their labels, and yield each sample once it is written."""
    stamps = [FIRST_STAMP + round(index * 1e9 / options.rate) for index in range(len(dataset.samples))]
    digests = {str(stamp): sample.digest for stamp, sample in zip(stamps, dataset.samples, strict=True)}
    names = (*dataset.class_names, IGNORED)
    with BagWriter(
        path, options.storage, {NOTES: json.dumps({"classes": dataset.class_names, "digests": digests})}
    ) as bag:
        for stamp, sample, image in zip(stamps, dataset.samples, dataset.images(), strict=True):
            header = Header.at(stamp, "camera_optical_frame")
            if not options.compressed:
                bag.write(IMAGE_TOPIC, IMAGE, stamp, encode_image(header, image))
            elif sample.path.suffix.lower() in (".jpg", ".jpeg") and image_shape(sample.path)[1] == 1:
                bag.write(
                    f"{IMAGE_TOPIC}/compressed",
                    COMPRESSED,
                    stamp,
                    encode_compressed(header, "jpeg", sample.path.read_bytes()),
                )
            else:
                bag.write(f"{IMAGE_TOPIC}/compressed", COMPRESSED, stamp, encode_png(header, image))
            labels = np.append(sample.labels, np.full(len(sample.ignored), len(names) - 1))
            truth = Detections.from_labels(np.concatenate([sample.boxes, sample.ignored]), labels, 1.0, names)
            bag.write(TRUTH_TOPIC, DETECTIONS, stamp, encode_detections(header, truth))
            yield sample
