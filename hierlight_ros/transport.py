"""Make a process ready to pass frames of many megabytes."""

import contextlib
import os
import shutil
import socket
from pathlib import Path

from hierlight_core.memory import keep_freed_memory

PROFILE, CAMERA_PROFILE = (Path(__file__).with_name(name) for name in ("fastdds.xml", "fastdds-camera.xml"))
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")  # up to Jazzy, and from Kilted
SHARED_MEMORY, ROOM = Path("/dev/shm"), 512 << 20  # a container's default of 64 MB would not hold one segment
SOCKET_LIMIT = Path("/proc/sys/net/core/rmem_max")
LEAST_BUFFER, WANTED_BUFFER = 4 << 20, 32 << 20  # Linux grants twice these: one 1080p frame, and two of 4K


def sockets_hold_a_frame() -> bool:
    return SOCKET_LIMIT.exists() and int(SOCKET_LIMIT.read_text()) >= LEAST_BUFFER


def prepare_for_large_frames(camera: bool) -> None:
    """Call before `rclpy.init`. A Fast DDS profile of the user's own takes precedence."""
    keep_freed_memory()
    theirs = any(os.environ.get(name) for name in PROFILE_VARIABLES) or Path("DEFAULT_FASTRTPS_PROFILES.xml").exists()
    if not theirs and SHARED_MEMORY.is_dir() and shutil.disk_usage(SHARED_MEMORY).free >= ROOM:
        profile = CAMERA_PROFILE if camera and sockets_hold_a_frame() else PROFILE
        prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
        renamed = any(any(Path(prefix, "lib").glob("libfastdds.so*")) for prefix in prefixes)  # it was libfastrtps
        os.environ[PROFILE_VARIABLES[renamed]] = str(profile)


def widen_sockets() -> None:
    """Let this process's UDP sockets hold whole frames.

    A profile could only do so by naming a network transport, which would lift ROS' confinement to localhost.
    """
    for descriptor in Path("/proc/self/fd").glob("*"):
        with contextlib.suppress(OSError):  # it may have been closed since
            if descriptor.is_socket():
                with socket.socket(fileno=os.dup(int(descriptor.name))) as one:
                    if (one.family, one.type) == (socket.AF_INET, socket.SOCK_DGRAM):
                        one.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, WANTED_BUFFER)
