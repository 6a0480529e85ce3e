"""What is kept on disk between starts."""

import os

import numpy as np
import pytest

from hierlight_core import Pipeline
from hierlight_core.inference import backends
from hierlight_core.inference.backends import cache, openvino
from hierlight_core.inference.backends.cache import cached


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def test_an_engine_is_built_once_and_again_when_truncated_refused_or_for_other_circumstances(tmp_path):
    built = []

    def build():
        built.append(b"engine %d" % len(built))
        return built[-1]

    assert cached(b"graph", "10.3", build, bytes) == cached(b"graph", "10.3", build, bytes) == b"engine 0"
    (path,) = tmp_path.glob("hierlight/*")
    path.write_bytes(path.read_bytes()[:-1])
    assert cached(b"graph", "10.3", build, bytes) == b"engine 1"
    assert cached(b"graph", "10.3", build, lambda engine: None if engine == b"engine 1" else engine) == b"engine 2"
    assert cached(b"graph", "11.0", build, bytes) == b"engine 3"
    assert cached(b"other", "10.3", build, bytes) == b"engine 4"
    assert cached(b"graph", "10.3", build, bytes) == b"engine 2"


def test_a_stored_graph_that_raises_is_rebuilt_and_a_fresh_one_gives_its_cause():
    def load(engine):
        if engine == b"foreign":
            raise RuntimeError("another instruction set")
        return engine

    cached(b"graph", "", lambda: b"foreign", bytes)
    assert cached(b"graph", "", lambda: b"ours", load) == b"ours"
    with pytest.raises(RuntimeError, match="another instruction set"):
        cached(b"other", "", lambda: b"foreign", load)


def test_a_full_cache_drops_what_has_gone_unused_for_longest_and_nothing_foreign(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 1000)
    for graph in (b"idle", b"in use"):
        cached(graph, "", lambda: bytes(600), bytes)
    foreign = tmp_path / "hierlight" / "mine.bin"
    foreign.write_bytes(bytes(5000))
    for path in tmp_path.glob("hierlight/*"):
        os.utime(path, (0, 0))
    for graph in (b"in use", b"new"):
        cached(graph, "", lambda: b"built", bytes)
    assert [cached(graph, "", lambda: b"again", bytes) for graph in (b"in use", b"idle")] == [bytes(600), b"again"]
    assert foreign.exists()


def test_a_cache_that_cannot_be_written_costs_one_warning(tmp_path, caplog):
    (tmp_path / "hierlight").touch()
    assert [cached(graph, "", lambda: b"built", bytes) for graph in (b"one", b"two")] == [b"built"] * 2
    assert caplog.text.count("set XDG_CACHE_HOME") == 1


@pytest.mark.skipif(bool(backends.obstacle("openvino")), reason="needs OpenVINO")
def test_a_second_start_compiles_nothing_and_gives_the_same(street, monkeypatch):
    first = Pipeline.load(backend="openvino")(street.image)
    monkeypatch.setattr(openvino, "_build", lambda *_: pytest.fail("compiled again"))
    second = Pipeline.load(backend="openvino")(street.image)
    assert len(first) > 10
    np.testing.assert_array_equal(first.probabilities, second.probabilities)
    with pytest.raises(pytest.fail.Exception):
        Pipeline.load(backend="openvino", size=320)(street.image)
