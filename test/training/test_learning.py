"""What the networks are shown, and what their losses make of it."""

import dataclasses

import numpy as np
import pytest
from support import write_patches, write_visdrone

torch = pytest.importorskip("torch")

from hierlight_core import Detections, boxes
from hierlight_core.datasets import read_dataset
from hierlight_core.networks.architecture import read_architecture
from hierlight_core.networks.cascade import Trunk
from hierlight_core.networks.detector import DetectorNetwork
from hierlight_core.recipe import Recipe, read_recipe
from hierlight_core.training.calibration import fit_scale, fit_temperature
from hierlight_core.training.crops import Crop, CropSampler
from hierlight_core.training.detector import train_detector
from hierlight_core.training.effects import EFFECTS
from hierlight_core.training.examples import ExampleSampler
from hierlight_core.training.image_cache import ImageCache
from hierlight_core.training.loss import DetectionLoss
from hierlight_core.training.optimizer import Optimizer

CHANNEL = {0: 2, 3: 1, 4: 0}  # in which each class of `write_patches` is bright
NONE = np.empty((0, 4), np.float32)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return read_dataset(write_patches(tmp_path_factory.mktemp("patches"), 6, seed=3), "train")


def gradient(corners, ignored):
    """Return the loss's gradient at the finest level's class logits: one row and column per 4 pixels."""
    torch.manual_seed(0)
    network = DetectorNetwork(read_architecture("hierlight-n"), 2)
    crop = Crop(
        np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8),
        corners,
        np.zeros(len(corners), np.int64),
        ignored,
    )
    features, logits = network(torch.from_numpy(crop.image)[None])
    return torch.autograd.grad(DetectionLoss(network, 2)(features, logits, [crop]).sum(), logits[0])[0][0]


def test_ignored_regions_teach_nothing():
    pull = gradient(np.array([[40, 40, 52, 52]], np.float32), np.array([[0, 0, 32, 16]], np.float32))
    assert (pull[:4, :8] == 0).all()
    assert (pull[4:9] > 0).all()  # background is pushed down
    assert pull[9:14, 9:14, 0].min() < 0  # and the object up


def test_a_crop_with_no_labels_is_all_background():
    assert (gradient(NONE, NONE) > 0).all()


def sampled(dataset, **settings):
    recipe = Recipe(**{"size": 128, "crop": 96, "batch": 30, "colour": 0} | settings)
    return CropSampler(dataset, ImageCache(dataset), recipe, seed=0)


def test_near_pieces_come_from_the_objects_with_most_detail(tmp_path):
    images = {
        name: (np.full((128, 128, 3), grey, np.uint8), f"40,40,{side},{side},1,4,0,0\n")
        for name, grey, side in (("far", 0, 4), ("close", 255, 40))
    }
    dataset = read_dataset(write_visdrone(tmp_path, images), "train")
    plain, near = (
        np.mean([crop.image[48, 48, 0] > 200 for crop in sampled(dataset, near=share, mosaic=0, anywhere=0)[0]])
        for share in (0, 1)
    )
    assert plain < 0.75 < 0.9 < near


@pytest.mark.parametrize("settings", [{}, {"turn": 1}, {"paste": 3, "crop": 192, "mosaic": 0}])
def test_labels_follow_their_objects_through_augmentation(dataset, settings):
    sampler = sampled(dataset, **settings)
    checked = 0
    for crop in sampler[0]:
        for box, label in zip(crop.boxes, crop.labels, strict=True):
            (x1, y1), (x2, y2) = np.ceil(box[:2] + 2).astype(int), np.floor(box[2:] - 2).astype(int)
            if x2 > x1 and y2 > y1:
                assert crop.image[y1:y2, x1:x2, CHANNEL[label]].min() > 240
                checked += 1
    assert checked > 50
    assert np.array_equal(sampler[7][0].image, sampler[7][0].image)


def test_pasting_adds_objects(dataset):
    plain, pasted = (sum(len(c.labels) for c in sampled(dataset, crop=192, mosaic=0, paste=n)[0]) for n in (0, 3))
    assert pasted > plain + 30


@pytest.mark.parametrize("effect", EFFECTS)
def test_an_effect_changes_the_picture_but_moves_nothing(effect):
    image = np.zeros((64, 96, 3), np.uint8)
    image[19:45, 27:69] = 200
    results = [effect(image.copy(), np.random.default_rng(seed)) for seed in range(8)]
    assert all(result.shape == image.shape and result.dtype == np.uint8 for result in results)
    mean = np.mean(results, axis=(0, 3))
    assert np.abs(mean - image[:, :, 0]).max() > 3
    assert np.argwhere(mean > mean.max() / 2).mean(axis=0) == pytest.approx([31.5, 47.5], abs=0.5)


def test_a_direct_head_learns_where_an_object_is(dataset):
    torch.manual_seed(0)
    network = DetectorNetwork(read_architecture("hierlight-edge") | {"pretrained": None}, 10)
    optimizer, crops = Optimizer(network, True, 4e-3, 0), sampled(dataset, crop=64, batch=2, mosaic=0, anywhere=0)[0]
    images = torch.from_numpy(np.stack([crop.image for crop in crops]))
    for step in range(60):
        optimizer.step(DetectionLoss(network, 10)(*network(images), crops).sum(), step / 60)
    corners, logits = (part[0].detach().numpy() for part in network.dense(images))
    assert boxes.iou(corners[[logits.max(axis=1).argmax()]], crops[0].boxes).max() > 0.8


def drawn(dataset, proposals, **settings):
    trunk = Trunk(read_architecture("trunk"))
    return ExampleSampler(dataset, proposals, ImageCache(dataset), trunk, Recipe(**settings)).draw(0, 400)


def test_the_cascades_examples_get_the_recipes_turns_and_weather(dataset):
    nothing = [Detections.from_labels(np.empty((0, 4), np.float32), np.empty(0, int), 1, dataset.class_names)]
    one = dataclasses.replace(dataset, samples=dataset.samples[:1])
    plain, turned, stormy = (drawn(one, nothing, **settings) for settings in ({}, {"turn": 1}, {"weather": 1}))
    for before, after, aspect, new in zip(plain.crops, turned.crops, plain.aspects, turned.aspects, strict=True):
        (quarters,) = [count for count in range(4) if before.rot90(count).equal(after)]
        assert quarters > 0
        assert new == aspect * (-1) ** quarters
    assert stormy.labels.equal(plain.labels)
    assert stormy.crops.float().mean() < 0.9 * plain.crops.float().mean()


def test_the_detectors_false_boxes_become_background_unless_ignored(dataset):
    sample = dataclasses.replace(dataset.samples[0], ignored=np.array([[200, 0, 300, 90]], np.float32))
    false = np.array([[0, 94, 40, 96], [210, 10, 250, 50]], np.float32)
    proposals = Detections.from_labels(false, np.array([3, 3]), 0.9, dataset.class_names)
    one = dataclasses.replace(dataset, samples=(sample,))
    examples = drawn(one, [proposals])
    background = examples.labels == 10
    assert background.float().mean() == pytest.approx(0.3, abs=0.1)
    assert (examples.aspects[background] > 2).float().mean() > 0.8  # the long thin one, not the ignored square
    middle = examples.crops.shape[1] // 2
    assert examples.crops[~background, middle, middle].argmax(1).tolist() == [
        CHANNEL[n] for n in examples.labels[~background].tolist()
    ]


def test_a_temperature_undoes_an_overconfident_classifier():
    random = np.random.default_rng(0)
    logits = random.normal(size=(20_000, 3))
    assert fit_temperature(4 * logits, (logits + random.gumbel(size=logits.shape)).argmax(axis=1)) == pytest.approx(
        4, rel=0.04
    )


def test_scaled_scores_are_the_chance_of_being_right():
    random = np.random.default_rng(0)
    chances = random.random(20_000)
    scores = chances**2 / (chances**2 + 3 * (1 - chances) ** 2)
    np.testing.assert_allclose(fit_scale(scores, random.random(20_000) < chances)(scores), chances, atol=0.02)


def test_the_papers_recipe_stops_when_calibration_stops_improving(dataset, tmp_path):
    paper = Recipe.pick(read_recipe("paper"))
    assert (paper.optimizer, paper.learning_rate, paper.epochs, paper.patience, paper.crop) == (
        "adam",
        1e-3,
        600,
        20,
        640,
    )
    stuck = dataclasses.replace(paper, size=64, crop=64, batch=6, patience=2, learning_rate=0.0)
    network = DetectorNetwork(read_architecture("hierlight-n"), 10)
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 0
    run = train_detector(
        network, dataset, dataset, ImageCache(dataset), stuck, tmp_path / "run.pt", torch.device("cpu"), 0
    )
    assert run.step == 3
