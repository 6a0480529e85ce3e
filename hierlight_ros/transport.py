"""Make a process ready to pass frames of many megabytes."""

import os
import shutil
from pathlib import Path

from hierlight_core.memory import keep_freed_memory

PROFILE = Path(__file__).with_name("fastdds.xml")
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")  # up to Jazzy, and from Kilted
SHARED_MEMORY, ROOM = Path("/dev/shm"), 512 << 20  # a container's default of 64 MB would not hold one segment


def prepare_for_large_frames() -> None:
    """Call before `rclpy.init`. A Fast DDS profile of the user's own takes precedence."""
    keep_freed_memory()
    theirs = any(os.environ.get(name) for name in PROFILE_VARIABLES) or Path("DEFAULT_FASTRTPS_PROFILES.xml").exists()
    if not theirs and SHARED_MEMORY.is_dir() and shutil.disk_usage(SHARED_MEMORY).free >= ROOM:
        os.environ[PROFILE_VARIABLES[os.environ.get("ROS_DISTRO", "jazzy") > "jazzy"]] = str(PROFILE)
