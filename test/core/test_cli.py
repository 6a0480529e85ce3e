import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from support import hierlight, run, write_streets

from hierlight_core import boxes
from hierlight_core.frames.drawing import VideoWriter
from hierlight_core.model import SHIPPED

CENTROIDS = "class,f1,f2\ncar,0,0.5\nvan,1,0.5\nrider,9,4\nwalker,10,4\n"
CONFUSION = "true,car,van,rider,walker\ncar,8,2,0,0\nvan,3,7,0,0\nrider,0,0,6,4\nwalker,0,0,1,9\n"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_streets(tmp_path_factory.mktemp("data"), 10, 70)


def test_detect_writes_what_the_pipeline_gives(data, pipeline, tmp_path, capsys):
    assert run(capsys, "detect", data / "images", "--out", tmp_path / "r.json", "--draw", tmp_path / "drawn")[:2] == (
        0,
        "",
    )
    rows = [row for row in json.loads((tmp_path / "r.json").read_text()) if row["image_id"] == "Straße 10"]
    image = cv2.imread(str(data / "images" / "Straße 10.png"))
    expected = pipeline(image)
    np.testing.assert_allclose([row["bbox"] for row in rows], boxes.to_xywh(expected.boxes), atol=1e-3)
    np.testing.assert_allclose([row["score"] for row in rows], expected.scores, atol=1e-6)
    assert [(row["category_id"], row["category"]) for row in rows] == [
        (n + 1, expected.class_names[n]) for n in expected.labels
    ]
    assert cv2.imread(str(tmp_path / "drawn" / "Straße 10.jpg")).shape == image.shape


def test_a_videos_frames_are_numbered_from_zero(street, tmp_path, capsys):
    video = VideoWriter(tmp_path / "clip.mp4", 10)
    for _ in range(3):
        video.write(street.image)
    video.close()
    assert {row["image_id"] for row in json.loads(run(capsys, "detect", video.path)[1])} == {0, 1, 2}
    assert {
        row["image_id"] for row in json.loads(run(capsys, "detect", video.path, "--start", 0.05, "--every", 2)[1])
    } == {1}


def test_scoring_detects_output_equals_evaluating_the_model(data, tmp_path, capsys):
    run(capsys, "detect", data / "images", "--out", tmp_path / "r.json", "--confidence", 0.001)
    direct = json.loads(run(capsys, "evaluate", "--data", data, "--json")[1])
    from_file = json.loads(run(capsys, "evaluate", "--data", data, "--json", "--detections", tmp_path / "r.json")[1])
    assert direct["ap50"] > 0.8
    assert (from_file["ap50"], from_file["ap"]) == pytest.approx((direct["ap50"], direct["ap"]), abs=1e-3)


@pytest.mark.parametrize("name", ["missing.jpg", "broken.jpg", "broken.mp4", "notes.txt", "empty"])
def test_a_bad_source_gets_one_line_and_no_output(tmp_path, name):
    for file in ("broken.jpg", "broken.mp4", "notes.txt"):
        (tmp_path / file).write_text("not a picture\n" * 500)
    (tmp_path / "empty").mkdir()
    result = hierlight("detect", tmp_path / name, "--out", tmp_path / "r.json")
    assert (result.returncode, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    assert name in line
    assert not (tmp_path / "r.json").exists()


@pytest.mark.parametrize(
    ("flags", "cause"), [(["--model", "nowhere"], "nowhere: no such model"), (["--confidence", 5], "from 0 to 1")]
)
def test_a_bad_setting_gets_one_line(data, capsys, flags, cause):
    status, _, error = run(capsys, "detect", data / "images", *flags)
    assert (status, error.count("\n")) == (2, 1)
    assert cause in error


def test_one_corrupt_image_loses_none_of_the_others(street, tmp_path, capsys):
    (tmp_path / "a.jpg").write_bytes(b"\xff\xd8\xff")
    cv2.imwrite(str(tmp_path / "b.JPG"), street.image)
    status, out, error = run(capsys, "detect", tmp_path)
    assert (status, error.count("\n")) == (2, 1)
    assert "a.jpg" in error
    assert {row["image_id"] for row in json.loads(out)} == {"b"}


def test_earlier_work_and_the_source_are_not_overwritten(data, tmp_path, capsys):
    (tmp_path / "r.json").write_text("mine")
    assert run(capsys, "detect", data / "images", "--out", tmp_path / "r.json")[0] == 2
    assert (tmp_path / "r.json").read_text() == "mine"
    assert run(capsys, "detect", data / "images", "--draw", data / "images", "--overwrite")[0] == 2
    assert run(capsys, "detect", data / "images", "--out", tmp_path / "r.json", "--overwrite")[0] == 0


def test_a_pipe_as_output_is_written_and_not_replaced(data, tmp_path, capsys):
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor(1) as reader:
        text = reader.submit((tmp_path / "pipe").read_text)
        assert run(capsys, "detect", data / "images", "--out", tmp_path / "pipe", "--track")[0] == 0
    assert json.loads(text.result())[0]["track_id"] == 1
    assert [path.is_fifo() for path in tmp_path.iterdir()] == [True]


def synthesize(capsys, folder, change, *flags):
    (folder / "c.csv").write_bytes(change(CENTROIDS).encode())
    (folder / "m.csv").write_bytes(change(CONFUSION).encode())
    return run(capsys, "synthesize", "--centroids", folder / "c.csv", "--confusion", folder / "m.csv", *flags)


def test_synthesize_writes_the_tree_and_its_dendrogram(tmp_path, capsys):
    assert synthesize(capsys, tmp_path, str, "--out", tmp_path / "tree.json")[0] == 0
    groups = [
        {"name": "+".join(pair), "children": [{"name": name} for name in pair]}
        for pair in (("car", "van"), ("rider", "walker"))
    ]
    assert json.loads((tmp_path / "tree.json").read_text()) == {"name": "all", "children": groups}
    assert cv2.imread(str(tmp_path / "tree.png")).std() > 0


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t"),
        lambda text: "Flight 7,,\n\n" + text.replace("\n", ",\n,,\n"),
        lambda text: text.split("\n")[0].upper() + "\n" + "\n".join(text.split("\n")[:0:-1]),
    ],
)
def test_tables_as_people_save_them_give_the_same_tree(tmp_path, capsys, change):
    assert synthesize(capsys, tmp_path, change) == (0, synthesize(capsys, tmp_path, str)[1], "")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("van,3,7", "van,3,x", "m.csv line 3"),
        ("van,3,7", "van,-3,7", "van has a negative"),
        ("true,car", "true,cab", "cab, car"),
        ("van,1,", "car,1,", "twice"),
    ],
)
def test_a_broken_table_is_named_with_its_cause(tmp_path, capsys, old, new, cause):
    status, _, error = synthesize(capsys, tmp_path, lambda text: text.replace(old, new))
    assert status == 2
    assert cause in error


def test_the_page_compares_models_needs_no_other_file_and_keeps_names_as_text(data, tmp_path, capsys):
    odd = shutil.copytree(SHIPPED / "visdrone-n", tmp_path / "<b>mine")
    status, out, _ = run(
        capsys,
        "evaluate",
        "--data",
        data,
        "--model",
        "visdrone-n",
        "--model",
        odd,
        "--json",
        "--html",
        tmp_path / "r.html",
        "--rename",
        "car=$<i>$",
    )
    first, second = json.loads(out)["models"]
    assert (status, first["ap50"], first["confusion"]) == (0, second["ap50"], second["confusion"])
    assert first["latency_ms"]["median"] > 0
    page = (tmp_path / "r.html").read_text()
    assert "&lt;b&gt;mine" in page
    assert "<b>" not in page
    assert "<i>" not in page
    assert page.count("<img") == page.count('src="data:image/') == 2 * (2 + len(first["worst"]))


def test_a_heat_map_is_hot_on_the_objects(data, street, tmp_path, capsys):
    cv2.imwrite(str(tmp_path / "in.png"), street.image)
    assert run(capsys, "heatmap", tmp_path / "in.png", "--out", tmp_path / "heat.png")[0] == 0
    colours = (cv2.imread(str(tmp_path / "heat.png")) - 0.55 * street.image) / 0.45
    warmth = colours[:, :, 1:].sum(axis=2)  # the cold end is pure blue
    xs, ys = boxes.centres(street.truth.boxes).astype(int).T
    assert np.median(warmth[ys, xs]) > 150
    assert np.median(warmth) < 10


def test_info_describes_the_shipped_model(capsys):
    facts = json.loads(run(capsys, "info", "--json")[1])
    assert (facts["name"], len(facts["classes"])) == ("visdrone-edge", 10)
    assert "└── " in run(capsys, "info")[1]


def test_help_loads_no_heavy_library():
    script = "import sys, hierlight_core.cli as c; c.build_parser().format_help(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "argparse" in modules
    assert not {"numpy", "cv2", "torch"} & set(modules)
