"""One process's nodes: what they share, their start, their loop and their end."""

import dataclasses
import os
import signal
import sys
import tempfile
import time
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from hierlight_core.errors import BAD_INPUT, HierLightError
from hierlight_core.inference.runtime import Runtime
from hierlight_core.inference.stock import open_model
from hierlight_core.memory import return_freed_memory
from hierlight_core.model import Model
from hierlight_core.options import RuntimeOptions
from hierlight_ros.transport import prepare_for_large_frames

if TYPE_CHECKING:
    from hierlight_ros.links import Outlet
    from hierlight_ros.nodes.base import Step

TICK_SECONDS = 0.1


class Host:
    def __init__(self) -> None:
        self.executor = SingleThreadedExecutor()
        self.nodes: list[Step] = []
        self.outlets: dict[str, Outlet] = {}  # by full topic name
        self.spinning = self.stopping = False
        self._runtimes: weakref.WeakValueDictionary[RuntimeOptions, Runtime] = weakref.WeakValueDictionary()
        self._models: dict[str, Model] = {}
        self._ticked = 0.0

    def model(self, name: str) -> Model:
        """Read a model once while the process starts. A node that is configured later reads what is on disk then."""
        if self.spinning:
            return open_model(name)
        return self._models.get(name) or self._models.setdefault(name, open_model(name))

    def runtime(self, options: RuntimeOptions) -> Runtime:
        """Load a model once for all the nodes that run it alike."""
        key = RuntimeOptions.pick(dataclasses.asdict(options))
        runtime = self._runtimes.get(key) or Runtime(self.model(key.model), key)
        self._runtimes[key] = runtime
        return runtime

    def configure(self, nodes: Sequence["Step"]) -> None:
        """Configure the nodes, and raise what the first to fail ran into."""
        for node in nodes:
            node.trigger_configure()
            if node.failure:
                raise node.failure

    def activate(self, nodes: Sequence["Step"]) -> None:
        """Activate sinks first, so that the first frame finds them ready."""
        for node in reversed(nodes):
            node.trigger_activate()

    def spin(self, until: Callable[[], bool] = lambda: False) -> None:
        """Serve callbacks. Nodes tick by the wall clock, all at once: ROS timers stop when simulated time does."""
        self.spinning, self._models = True, {}
        return_freed_memory()
        while not (self.stopping or until()):
            self.executor.spin_once(TICK_SECONDS)
            if time.monotonic() - self._ticked >= TICK_SECONDS:
                self._ticked = time.monotonic()
                for node in self.nodes:
                    node.tick()


def _ensure_log_folder() -> None:
    """rclpy refuses to start without one, and a drone's home is often read-only."""
    home = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser()
    try:
        (home / "log").mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=home / "log").close()
    except OSError:
        os.environ.setdefault("ROS_LOG_DIR", str(Path(tempfile.gettempdir(), f"ros-log-{os.getuid()}")))


def serve(body: Callable[[Host], object], argv: Sequence[str] | None = None, camera: bool = False) -> int:
    """Run `body` in a fresh host, and return the exit status. SIGINT and SIGTERM end `Host.spin`.

    `camera` says that the process may subscribe to a camera's frames, and to no others.
    """
    prepare_for_large_frames(camera)
    _ensure_log_folder()
    # rclpy's own handlers would destroy the context under threads that are still publishing.
    rclpy.init(args=argv, signal_handler_options=SignalHandlerOptions.NO)
    host = Host()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(host, "stopping", True))
    try:
        body(host)
    except (HierLightError, OSError) as error:
        print(f"hierlight: {error}", file=sys.stderr)
        return BAD_INPUT
    finally:
        for node in host.nodes:
            node.close()
        rclpy.shutdown()
    return 0
