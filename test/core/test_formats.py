"""Each label format, as the tools really export it. Every made-up file holds the same two boxes."""

import json
import shutil

import cv2
import numpy as np
import PIL.Image
import pytest
from support import DATA, needs_data

from hierlight_core import HierLightError
from hierlight_core.datasets import Dataset, Sample, find_splits, read_dataset
from hierlight_core.datasets.splitting import set_aside
from hierlight_core.frames.images import read_image

FORMATS = DATA / "formats"
EXPECTED = [("car", [20, 10, 60, 30]), ("vélo", [100, 50, 120, 90])]  # in a 200×100 image
YOLO = "0 .2 .2 .2 .2\r\n\r\n1 0.5 0.5 0.6 0.5 0.6 0.9 0.55 0.8\r\n0 0.5 0.5 0 0.1\r\n"  # a box, a polygon, nothing
IMAGE = None


def write(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            cv2.imencode(".png", np.zeros((100, 200), np.uint16))[1].tobytes() if text is IMAGE else text.encode()
        )
    return folder


def coco(name, extra=(), size=(200, 100)):
    categories = [*extra, {"id": 1, "name": "car"}, {"id": 7, "name": "vélo"}]
    rows = [
        {"image_id": 5, "category_id": 1, "bbox": [20, 10, 40, 20]},
        {"image_id": 5, "category_id": 7, "bbox": [100, 50, 20, 40]},
    ]
    rows.append({"image_id": 5, "category_id": 1, "bbox": [150, 0, 9, 9], "iscrowd": 1})
    image = {"id": 5, "file_name": name, "width": size[0], "height": size[1]}
    return json.dumps({"images": [image], "categories": categories, "annotations": rows})


def voc():
    sides = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}.0</ymax>"
    box = "<object><name>{}</name><bndbox>" + sides + "</bndbox></object>"
    objects = [box.format(name, *corners) for name, corners in [*EXPECTED, ("DontCare", [150, 0, 159, 9])]]
    return f"<annotation><size><width>200</width><height>100</height></size>{''.join(objects)}</annotation>"


LAYOUTS = {
    "ultralytics": {
        "data.yaml": "path: /elsewhere/set\ntrain: images/train\nval: images/val\nnames: {0: car, 1: vélo}",
        "images/train/other.png": IMAGE,
        "images/val/été 1.PNG": IMAGE,
        "labels/val/été 1.TXT": "\ufeff" + YOLO,
    },
    "roboflow yolo": {
        "data.yaml": "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnc: 2\nnames: [car, vélo]",
        "train/images/other.png": IMAGE,
        "valid/images/a.png": IMAGE,
        "valid/labels/a.txt": YOLO,
    },
    "cvat yolo": {
        "obj.names": "car\r\nvélo\r\n\r\n",
        "train.txt": "data/obj_train_data/a.png\r\n",
        "obj_train_data/a.png": IMAGE,
        "obj_train_data/a.txt": YOLO,
    },
    "labelimg": {"classes.txt": "car\nvélo", "a.png": IMAGE, "a.txt": YOLO},
    "coco": {
        "annotations/instances_train2017.json": coco("a.png"),
        "annotations/instances_val2017.json": "\ufeff" + coco("a.png"),
        "annotations/captions_val2017.json": "{}",
        "train2017/a.png": "not this one",
        "val2017/a.png": IMAGE,
    },
    "cvat coco": {"annotations/instances_default.json": coco("a.png"), "images/default/a.png": IMAGE},
    "roboflow coco": {
        "train/_annotations.coco.json": coco("other.png"),
        "valid/_annotations.coco.json": coco("a.png", [{"id": 0, "name": "my-project", "supercategory": "none"}]),
        "valid/a.png": IMAGE,
    },
    "voc": {
        "Annotations/a.xml": voc(),
        "Annotations/b.xml": "<annotation/>",
        "JPEGImages/a.png": IMAGE,
        "ImageSets/Main/train.txt": "b",
        "ImageSets/Main/val.txt": "a\r\n",
    },
    "voc beside its images": {"a.XML": voc(), "a.png": IMAGE},
}


def listed(dataset, sample):
    return [
        (dataset.class_names[label], box)
        for label, box in zip(sample.labels, sample.boxes.round(3).tolist(), strict=True)
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_export_gives_the_same_boxes(tmp_path, layout):
    dataset = read_dataset(write(tmp_path, LAYOUTS[layout]), "val")
    assert dataset.class_names == ("car", "vélo")
    (sample,) = dataset.samples
    assert listed(dataset, sample) == EXPECTED
    assert sample.ignored.tolist() == ([[150, 0, 159, 9]] if "coco" in layout or "voc" in layout else [])
    assert read_image(sample.path).shape == (100, 200, 3)


@pytest.mark.parametrize(
    ("layout", "name", "text", "cause"),
    [
        (
            "labelimg",
            "a.txt",
            "0 0.2 0.2 0.2 0.2\n12 0.2 0.2 0.2 0.2",
            r"a\.txt line 2: class 12, but classes\.txt names 2",
        ),
        ("labelimg", "a.txt", "0 40 20 40 20", r"a\.txt line 1: coordinates must be shares"),
        ("labelimg", "a.txt", "0 0,2 0,2 0,2 0,2", r"a\.txt line 1"),
        ("cvat yolo", "train.txt", "data/obj_train_data/gone.png", r"train\.txt line 1: .*gone\.png"),
        (
            "cvat coco",
            "annotations/instances_default.json",
            coco("a.png", size=(400, 200)),
            "labels were made on 400×200",
        ),
        ("cvat coco", "annotations/instances_default.json", coco("a.png")[:-9], "not a COCO file"),
        ("voc", "Annotations/a.xml", voc().replace(">20<", ">x<"), r"a\.xml object 1"),
    ],
)
def test_a_broken_label_is_named_with_its_place(tmp_path, layout, name, text, cause):
    with pytest.raises(HierLightError, match=cause):
        read_dataset(write(tmp_path, LAYOUTS[layout] | {name: text}), "val")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_damaged_label_files_load_or_get_a_clear_error(tmp_path, layout):
    random, refused = np.random.default_rng(0), 0
    for name, text in LAYOUTS[layout].items():
        for _ in range(0 if text is IMAGE else 25):
            content = np.frombuffer(text.encode(), np.uint8).copy()
            content[random.integers(len(content), size=2)] = random.integers(256, size=2) % random.choice([128, 256])
            (write(tmp_path, LAYOUTS[layout]) / name).write_bytes(content.tobytes())
            try:
                read_dataset(tmp_path, "val")
            except HierLightError:
                refused += 1
    assert refused


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("layout", ["yolo", "coco"])
def test_boxes_lie_on_their_objects_in_a_photo_that_exif_turns(tmp_path, layout, orientation):
    stored, exif = np.zeros((100, 200, 3), np.uint8), PIL.Image.Exif()
    stored[10:30, 20:60], exif[0x0112] = 255, orientation
    PIL.Image.fromarray(stored).save(tmp_path / "a.jpg", exif=exif)
    x, y, width, height = cv2.boundingRect((read_image(tmp_path / "a.jpg")[:, :, 0] > 127).astype(np.uint8))
    upright = f"0 {(x + width / 2) / 100} {(y + height / 2) / 200} {width / 100} {height / 200}"
    write(tmp_path, {"a.txt": upright, "classes.txt": "car"} if layout == "yolo" else {"labels.json": coco("a.jpg")})
    np.testing.assert_allclose(
        read_dataset(tmp_path, "val").samples[0].boxes[0], [x, y, x + width, y + height], atol=1e-3
    )


def named(tmp_path, stems, labels=None):
    corners = np.array([[0, 0, 1, 1]], np.float32)
    pairs = zip(stems, labels or [0] * len(stems), strict=True)
    return Dataset(
        ("a", "b"),
        tuple(Sample(tmp_path / f"{stem}.jpg", corners, np.array([n]), corners[:0], "") for stem, n in pairs),
    )


def test_a_split_keeps_a_clips_frames_together(tmp_path):
    rest, held = set_aside(named(tmp_path, [f"flight{clip}_{frame:03}" for clip in range(10) for frame in range(7)]))
    assert len(held.samples) == 7
    assert len({sample.path.stem[:7] for sample in held.samples}) == 1


def test_a_split_keeps_augmented_copies_together(tmp_path):
    rest, held = set_aside(named(tmp_path, [f"DJI_{n:04}_jpg.rf.{copy}{n}f" for copy in "abc" for n in range(25)]))
    originals = [{sample.path.stem[:8] for sample in part.samples} for part in (rest, held)]
    assert (len(held.samples), originals[0] & originals[1]) == (9, set())


def test_a_split_leaves_every_class_something_to_learn_from(tmp_path):
    rest, held = set_aside(
        named(tmp_path, [f"{name}_{n}" for name in ("cat", "dog") for n in range(10)], [0] * 10 + [1] * 10)
    )
    assert (rest.class_counts().sum(axis=0).tolist(), held.class_counts().sum(axis=0).tolist()) == ([9, 9], [1, 1])


@needs_data
def test_hit_uavs_voc_and_its_json_agree():
    from_voc, from_json = (read_dataset(FORMATS / "hit-uav" / name, "val") for name in ("", "val.json"))
    assert dict(zip(from_voc.class_names, from_voc.class_counts().sum(axis=0), strict=True)) == {
        "Bicycle": 110,
        "Car": 139,
        "OtherVehicle": 1,
        "Person": 350,  # of 352, two are marked difficult
    }
    assert sum(len(sample.ignored) for sample in from_json.samples) == 5
    first, second = ({s.path: sorted(listed(dataset, s)) for s in dataset.samples} for dataset in (from_voc, from_json))
    assert len(first) == 60
    difficult = FORMATS / "hit-uav" / "JPEGImages" / "1_60_50_0_00298.jpg"  # the JSON has no such mark
    assert len(second.pop(difficult)) == len(first.pop(difficult)) + 2
    assert first == second


@needs_data
def test_visdrone_mot_gives_the_frames_that_are_there():
    dataset = read_dataset(FORMATS / "visdrone-mot", "val")
    rows = np.loadtxt(FORMATS / "visdrone-mot/annotations/uav0000086_00000_v.txt", delimiter=",")
    first = rows[(rows[:, 0] == int(dataset.samples[0].path.stem)) & (rows[:, 7] > 0) & (rows[:, 7] < 11)]
    assert len(dataset.samples) == 12
    assert dataset.samples[0].boxes[:, :2].tolist() == first[:, 2:4].tolist()


@needs_data
def test_uav123_takes_the_class_from_the_sequences_name():
    dataset = read_dataset(FORMATS / "uav123", "val")
    assert listed(dataset, dataset.samples[0]) == [("boat", [393, 328, 548, 647])]
    assert listed(dataset, next(s for s in dataset.samples if s.clip == "truck4")) == [("truck", [813, 168, 824, 176])]


@needs_data
def test_uavdt_needs_its_frames_and_has_ignored_regions(tmp_path):
    with pytest.raises(HierLightError, match="frames are missing"):
        read_dataset(FORMATS / "uavdt", "val")
    shutil.copytree(FORMATS / "uavdt" / "GT", tmp_path / "UAV-benchmark-MOTD_v1.0" / "GT")
    write(tmp_path, {f"UAV-benchmark-M/M0202/img{number:06}.jpg": IMAGE for number in (1, 246)})
    dataset = read_dataset(tmp_path, "val")
    assert listed(dataset, dataset.samples[0])[0] == ("car", [87, 245, 232, 319])
    assert [185, 24, 209, 41] in dataset.samples[1].ignored.tolist()


def test_an_unknown_layout_lists_the_known_ones(tmp_path):
    with pytest.raises(HierLightError, match=r"not recognised as .*YOLO"):
        find_splits(write(tmp_path, {"a.png": IMAGE}))
