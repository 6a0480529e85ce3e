import contextlib
import logging
import os

import pytest

# Where ROS' pytest plug-ins are installed, they make every later logger keep its records from `caplog`.
logging.setLoggerClass(logging.Logger)

from support import street_frames

# Threads that spin while they wait make two trainers on two cores fifty times slower.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
# Before anything imports ROS: stay on loopback, and away from whatever else runs on this machine.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(30 + os.getpid() % 60)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Compiled graphs are shared among the tests, and stay out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def street():
    """A frame of the drawn scene, with its true boxes."""
    return street_frames(40)[0]


@pytest.fixture(scope="session")
def pipeline():
    from hierlight_core import Pipeline

    return Pipeline.load()


@pytest.fixture
def rig():
    from rig import Rig

    with contextlib.closing(Rig()) as fresh:
        yield fresh
