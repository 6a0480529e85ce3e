import json
import shutil

import pytest

from hierlight_core import HierLightError
from hierlight_core.model import SHIPPED, Model


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED / "visdrone-n", tmp_path / "model")


def edit(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("name", ["detector.onnx", "cascade-node-0.onnx", "detector.safetensors", "manifest.json"])
def test_a_truncated_or_missing_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-100])
    with pytest.raises(HierLightError, match=name):
        Model.open(folder)
    (folder / name).unlink()
    with pytest.raises(HierLightError, match=f"{name}: missing"):
        Model.open(folder)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda manifest: manifest.update(format_version=2), "format version 2.*upgrade"),
        (lambda manifest: manifest["checksums"].update({"../elsewhere": ""}), "outside the folder"),
        (lambda manifest: manifest["detector"].update(size="large"), r"detector\.size"),
        (lambda manifest: manifest["cascade"]["hierarchy"]["children"].reverse(), "not the one it was trained with"),
    ],
)
def test_a_changed_manifest_is_refused_with_its_cause(folder, change, cause):
    edit(folder, change)
    with pytest.raises(HierLightError, match=cause):
        Model.open(folder)


def test_saving_over_a_model_drops_its_old_parts_and_keeps_the_users_files(folder):
    (folder / "notes.txt").write_text("mine")
    model = Model.open(folder)
    files = {name: content for name, content in model.files.items() if not name.startswith("cascade")}
    Model(model.name, model.manifest, files).changed(cascade=None).save(folder)
    assert Model.open(folder).depth == 0
    assert not list(folder.glob("cascade*"))
    assert (folder / "notes.txt").read_text() == "mine"
    assert [path.name for path in folder.parent.iterdir()] == ["model"]


def test_nothing_outside_the_folder_is_read(folder, tmp_path):
    (folder / "detector.onnx").rename(tmp_path / "elsewhere")
    (folder / "detector.onnx").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(HierLightError, match="link to outside"):
        Model.open(folder)

    onnx, model = pytest.importorskip("onnx"), Model.open("visdrone-n")
    graph = onnx.load_from_string(model.file("detector.onnx"))
    onnx.external_data_helper.set_external_data(graph.graph.initializer[0], "weights.bin")
    model.changed({"detector.onnx": graph.SerializeToString()}).save(tmp_path / "external")
    with pytest.raises(HierLightError, match="weights outside the file"):
        Model.open(tmp_path / "external")
