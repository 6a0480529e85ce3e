"""Nothing calls home. Each command runs in a network namespace of its own, whose counters record any attempt."""

import os
import shutil
import subprocess
import sys

import pytest
from support import write_patches

SEAL = ["unshare", "--map-root-user", "--net"]
pytestmark = pytest.mark.skipif(
    not shutil.which("unshare") or subprocess.run([*SEAL, "true"], capture_output=True).returncode != 0,
    reason="this machine allows no network namespace",
)
# With the loopback down, every connection and every look-up of a name ends as a packet with no route.
COUNT = """
import fcntl, socket, struct, subprocess, sys
if sys.argv[1] == "up":
    fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
subprocess.run([sys.executable, *sys.argv[2:]], stdout=sys.stderr, check=True)
names, counts = (line.split() for line in open("/proc/net/snmp") if line.startswith("Ip:"))
print(counts[names.index("OutNoRoutes")])
"""


def attempts(folder, *arguments, loopback="down"):
    """Run Python as a new user would: with an empty home, and none of the variables that silence our libraries."""
    silencers = ("CI", "YOLO_", "ORT_", "HF_", "GITHUB_", "JENKINS_", "TF_BUILD", "PYTEST_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(silencers)}
    command = [*SEAL, sys.executable, "-c", COUNT, loopback, *map(str, arguments)]
    result = subprocess.run(
        command, cwd=folder, env=environment | {"HOME": str(folder)}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return int(result.stdout)


def test_an_attempt_is_noticed(tmp_path):
    assert attempts(tmp_path, "-c", "import socket; socket.socket().connect_ex(('127.0.0.1', 9))") > 0


@pytest.mark.parametrize("backend", ["openvino", "onnxruntime"])
def test_running_a_model_makes_none(tmp_path, backend):
    data = write_patches(tmp_path / "data", 2, seed=1)
    command = ["evaluate", "--data", data, "--size", 128, "--backend", backend, "--html", "report.html"]
    assert attempts(tmp_path, "-m", "hierlight_core.cli", *command) == 0


def test_training_makes_none(tmp_path):
    pytest.importorskip("torch")
    data = write_patches(tmp_path / "data", 12, seed=1)
    flags = ["--size", 64, "--crop", 64, "--epochs", 1, "--cascade-epochs", 1, "--max-depth", 1]
    assert attempts(tmp_path, "-m", "hierlight_core.cli", "train", "--data", data, "--out", "model", *flags) == 0


def test_the_graph_makes_none_beyond_the_loopback(tmp_path):
    data = write_patches(tmp_path / "data", 2, seed=1)
    assert attempts(tmp_path, "-m", "hierlight_ros.demo", data / "images", "--size", 128, loopback="up") == 0
