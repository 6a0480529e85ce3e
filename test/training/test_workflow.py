"""From labels to a model folder, on a data set that takes seconds to learn."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from support import hierlight, write_patches, write_yolo

from hierlight_core import Pipeline
from hierlight_core.datasets import read_dataset
from hierlight_core.frames.images import read_image
from hierlight_core.model import Model

torch = pytest.importorskip("torch")

from hierlight_core.training.export import load_cascade

TINY = """
scale: {depth: 1, width: 1, max_channels: 64}
activation: relu
layers:
  D1: {block: Conv, channels: 8, kernel: 3, stride: 2}
  P2: {block: Conv, channels: 16, kernel: 3, stride: 2}
  D3: {block: LDown, channels: 16, stride: 2}
  P3: {block: IRDCB, channels: 16, repeats: 1}
outputs: [P2, P3]
crop: {side: 16, context: 1.5, stretch: 1.0}
"""


@pytest.fixture(scope="module")
def setup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("patches")
    write_patches(folder / "data" / "train", 40, seed=1)
    write_patches(folder / "data" / "val", 8, seed=2)
    (folder / "tiny.yaml").write_text(TINY)
    recipe = {"size": 128, "crop": 64, "batch": 8, "epochs": 50, "cascade_epochs": 80, "min_zoom": 0.9, "max_zoom": 1.1}
    (folder / "recipe.yaml").write_text(
        json.dumps(recipe | dict.fromkeys(["architecture", "trunk"], str(folder / "tiny.yaml")))
    )
    return folder, ["train", "--data", folder / "data", "--recipe", folder / "recipe.yaml"]


@pytest.fixture(scope="module")
def trained(setup):
    folder, train = setup
    result = hierlight(*train, "--out", folder / "model")
    assert result.returncode == 0, result.stderr
    return folder / "model"


def test_one_command_learns_a_detector_and_its_cascade(setup, trained):
    assert Model.open(trained).depth >= 1
    assert "validation images, with cascade" in (trained / "summary.md").read_text()
    scores = Model.open(trained).manifest.scores
    assert scores["validation images, with cascade, INT8"]["ap50"] > 0.8
    assert (trained / "curves.png").exists()
    assert not trained.with_name("model.training").exists()
    for mode in ("--cascade", "--no-cascade"):
        result = hierlight("evaluate", "--data", setup[0] / "data", "--model", trained, "--json", mode)
        assert json.loads(result.stdout)["ap50"] > 0.8


def test_calibration_images_are_a_tenth_that_no_network_saw(trained):
    images = Model.open(trained).manifest.images
    assert (len(images["training"]), len(images["calibration"])) == (36, 4)
    assert not set(images["training"]) & set(images["calibration"])


def test_images_that_made_a_model_cannot_score_it(setup, trained):
    result = hierlight("evaluate", "--data", setup[0] / "data" / "train", "--model", trained)
    assert result.returncode == 2
    assert "used in training" in result.stderr


def test_a_model_is_not_overwritten_unasked(setup, trained):
    before = (trained / "manifest.json").read_bytes()
    result = hierlight(*setup[1], "--out", trained)
    assert result.returncode == 2
    assert "--overwrite" in result.stderr
    assert (trained / "manifest.json").read_bytes() == before


def test_a_users_tree_replaces_the_cascade_and_keeps_the_detector(setup, trained, tmp_path):
    classes = Model.open(trained).manifest.classes
    leaves = {name: {"name": name} for name in classes}
    road = {"name": "road", "children": [{"name": "only", "children": [leaves.pop("car")]}, leaves.pop("van")]}
    tree = {
        "name": "things",
        "children": [road, leaves.pop("pedestrian"), {"name": "absent", "children": [*leaves.values()]}],
    }
    (tmp_path / "tree.json").write_text(json.dumps(tree))
    flags = ["--only", "cascade", "--from", trained, "--tree", tmp_path / "tree.json", "--cascade-epochs", 5]
    result = hierlight(*setup[1], *flags, "--out", tmp_path / "model")
    assert result.returncode == 0, result.stderr
    model = Model.open(tmp_path / "model")
    assert model.depth == 3
    assert model.file("detector.safetensors") == Model.open(trained).file("detector.safetensors")
    sample = read_dataset(setup[0] / "data", "val").samples[0]
    assert sorted(Pipeline.load(tmp_path / "model", confidence=0.5)(read_image(sample.path)).labels) == sorted(
        sample.labels
    )


def test_a_trunk_is_taken_from_another_model_unless_it_learnt_the_calibration_images(setup, trained, tmp_path):
    donor = Model.open(trained)
    donor.changed(cascade=None).save(tmp_path / "bare")
    flags = ["--only", "cascade", "--from", tmp_path / "bare", "--cascade-epochs", 0, "--out", tmp_path / "model"]
    donor.changed(images={"training": donor.manifest.images["calibration"]}).save(tmp_path / "leaky")
    assert "calibrate here" in hierlight(*setup[1], *flags, "--trunk", tmp_path / "leaky").stderr
    result = hierlight(*setup[1], *flags, "--trunk", trained)
    assert result.returncode == 0, result.stderr
    assert Model.open(tmp_path / "model").manifest.scores["validation images, with cascade"]["ap50"] > 0.8
    kernels = (next(load_cascade(model)[0].parameters()) for model in (donor, Model.open(tmp_path / "model")))
    torch.testing.assert_close(*kernels, atol=0.01, rtol=0)


def test_export_from_the_stored_weights_gives_the_same_model(setup, trained, tmp_path):
    assert hierlight("export", "--model", trained, "--out", tmp_path / "again").returncode == 0
    image = read_image(read_dataset(setup[0] / "data", "val").samples[0].path)
    first, second = (Pipeline.load(model)(image) for model in (trained, tmp_path / "again"))
    assert len(first)
    np.testing.assert_allclose(second.boxes, first.boxes, atol=1e-3)
    np.testing.assert_allclose(second.probabilities, first.probabilities, atol=1e-4)


def test_synthesize_from_a_model_repeats_its_tree(setup, trained):
    result = hierlight("synthesize", "--model", trained, "--data", setup[0] / "data")
    assert result.stdout.strip() == str(Model.open(trained).manifest.cascade.hierarchy)


def test_the_report_agrees_with_evaluate(setup, trained, tmp_path):
    result = hierlight("report", "--model", trained, "--data", setup[0] / "data", "--out", tmp_path, "--sweep")
    assert result.returncode == 0, result.stderr
    report = json.loads((tmp_path / "report.json").read_text())
    scored = json.loads(hierlight("evaluate", "--data", setup[0] / "data", "--model", trained, "--json").stdout)
    assert report["levels"][-1]["ap50"] == pytest.approx(scored["ap50"], abs=0.02)
    assert report["m_avg"]["f1"] == pytest.approx(np.mean([level["f1"] for level in report["levels"]]))
    cascade, _, _, flat = report["contenders"]
    assert flat["parameters"] == pytest.approx(cascade["parameters"], rel=0.05)
    assert {point["setting"] for point in report["sweep"]} == {"alpha", "tau"}
    assert {"sweeps.png", "confusion-1.png"} <= {path.name for path in tmp_path.iterdir()}


def test_a_killed_run_resumes_and_keeps_to_its_time_budget(setup, tmp_path):
    arguments = [*map(str, setup[1]), "--out", str(tmp_path / "model"), "--only", "detector", "--epochs", "1e6"]
    often = "import hierlight_core.training.run as r, hierlight_core.cli as c; r.CHECKPOINT_SECONDS = 0.3; c.main()"
    checkpoint = tmp_path / "model.training" / "detector.pt"
    with subprocess.Popen([sys.executable, "-c", often, *arguments], stderr=subprocess.DEVNULL) as process:
        while not checkpoint.exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGKILL)
    step = torch.load(checkpoint)["run"]["step"]

    other = hierlight(*arguments, "--batch", 4)
    assert other.returncode == 2
    assert "other data or settings" in other.stderr

    result = hierlight(*arguments, "--minutes", 0.1)
    assert f"resuming at step {step}" in result.stderr
    (run,) = Model.open(tmp_path / "model").manifest.detector.training
    assert step < run["steps"] < 10_000


def test_fine_tuning_to_new_classes_makes_a_validation_split_that_evaluate_finds(setup, trained, tmp_path):
    patches = read_dataset(write_patches(tmp_path / "patches", 30, seed=4), "train")
    write_yolo(tmp_path / "data", patches.relabelled(("warm", "cold"), np.array([0, -1, -1, 0, 1])))
    flags = ["--from", trained, "--epochs", 30, "--cascade-epochs", 40, "--data", tmp_path / "data"]
    result = hierlight(*setup[1], *flags, "--out", tmp_path / "model")
    assert result.returncode == 0, result.stderr
    scored = json.loads(
        hierlight("evaluate", "--data", tmp_path / "data", "--model", tmp_path / "model", "--json").stdout
    )
    assert (scored["images"], scored["left_out"], list(scored["classes"])) == (3, 27, ["warm", "cold"])
    assert scored["ap50"] > 0.7
    assert Model.open(tmp_path / "model").manifest.scores["validation images, with cascade"]["ap50"] == round(
        scored["ap50"], 4
    )


def on_two_ranks(*arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    torchrun = ["torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    result = subprocess.run(
        [sys.executable, "-m", *torchrun, *map(str, arguments)],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr


def test_a_rank_that_has_left_its_team_keeps_no_threads_that_could_abort_its_exit(tmp_path):
    (tmp_path / "rank.py").write_text("""
import pathlib, torch
from hierlight_core.training import team

def threads():
    return [name for name in pathlib.Path("/proc/self/task").glob("*/comm") if "gloo" in name.read_text()]

with team.joined(torch.device("cpu")):
    torch.optim.AdamW(torch.nn.Linear(1, 1).parameters()).step()
    assert team.from_leader(team.rank()) == 0 and threads()
assert not threads()
""")
    on_two_ranks(tmp_path / "rank.py")


def test_two_ranks_share_the_steps_and_learn_one_model(setup, tmp_path):
    arguments = [*setup[1], "--out", tmp_path / "model", "--only", "detector", "--device", "cpu", "--batch", "4"]
    on_two_ranks("-m", "hierlight_core.cli", *arguments)
    manifest = Model.open(tmp_path / "model").manifest
    assert manifest.detector.training[0]["steps"] == 50 * 36 / (2 * 4)
    assert manifest.scores["validation images, detector alone"]["ap50"] > 0.8


def test_ablate_trains_each_row_of_a_table_once(setup, tmp_path):
    arguments = [
        "ablate",
        "--table",
        3,
        "--data",
        setup[0] / "data",
        "--out",
        tmp_path,
        "--size",
        64,
        "--crop",
        64,
        "--batch",
        2,
    ]
    result = hierlight(*arguments, "--epochs", 0.05)
    assert result.returncode == 0, result.stderr
    rows = [line.split(" | ") for line in result.stdout.splitlines()[-3:]]
    assert [(row[0], row[3], float(row[6]) < 50) for row in rows] == [
        ("| PANet", "10.6", True),
        ("| BiFPN", "10.7", True),
        ("| HEPAN", "11.3", True),
    ]
    assert "other settings" in hierlight(*arguments, "--epochs", 0.1).stderr
