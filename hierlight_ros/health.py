"""A node's rate, latency, drops and faults, as diagnostics."""

import statistics
import time
from collections import Counter, deque

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

PERIOD = 0.5
SILENCE = 1.2  # seconds without input that are worth a warning
MEMORY = 3.0  # seconds that a fault keeps the level up, and that rates are taken over
LOG_PERIOD = 5.0


class Health:
    def __init__(self, node: Node):
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.counts = Counter(frames=0, dropped=0, faults=0)
        self.standing: str | None = None  # a warning that does not pass
        self.heard = time.monotonic()  # when the last input came
        self._recent: deque[tuple[float, float, float]] = deque(maxlen=300)  # when, time taken, age of the result
        self._faults: dict[str, tuple[float, bytes, str]] = {}
        self._logged: dict[str, float] = {}
        self._published = 0.0

    def done(self, seconds: float, stamp: int) -> None:
        """Record a frame that took `seconds`, and whose header says `stamp` nanoseconds."""
        self.counts["frames"] += 1
        self._recent.append((time.monotonic(), seconds, (self._node.get_clock().now().nanoseconds - stamp) / 1e9))

    def fault(self, message: str, kind: str = "faults", level: bytes = DiagnosticStatus.ERROR) -> None:
        """Count it under `kind`, show it in diagnostics, and log it unless one of its kind was logged just now."""
        now = time.monotonic()
        self.counts[kind] += 1
        self._faults[kind] = now, level, message
        cause = kind + "".join(filter(str.isalpha, message))[:24]
        if now - self._logged.get(cause, -LOG_PERIOD) >= LOG_PERIOD:
            self._logged = {key: when for key, when in self._logged.items() if now - when < LOG_PERIOD} | {cause: now}
            self._node.get_logger().warning(message)

    def warn(self, message: str, kind: str) -> None:
        self.fault(message, kind, DiagnosticStatus.WARN)

    def publish(self, awaited: str | None) -> None:
        """Publish if it is time to. `awaited` is the topic that input should be coming on."""
        now = time.monotonic()
        if now - self._published < PERIOD:
            return
        self._published = now
        troubles = [(level, text) for when, level, text in list(self._faults.values()) if now - when < MEMORY]
        if self.standing:
            troubles.append((DiagnosticStatus.WARN, self.standing))
        if awaited and now - self.heard > SILENCE:
            troubles.append((DiagnosticStatus.WARN, f"nothing on {awaited} for {now - self.heard:.0f} s"))
        recent = [entry for entry in list(self._recent) if now - entry[0] < MEMORY]
        values: dict[str, float] = {**self.counts, "rate_hz": 0}
        if len(recent) > 1:
            whens, durations, ages = zip(*recent, strict=True)
            values["rate_hz"] = round((len(whens) - 1) / (whens[-1] - whens[0]), 1)
            values["processing_ms"], values["latency_ms"] = (
                round(1000 * statistics.median(part), 1) for part in (durations, ages)
            )
        status = DiagnosticStatus(
            level=max((level for level, _ in troubles), default=DiagnosticStatus.OK),
            name=self._node.get_fully_qualified_name(),
            message="; ".join(text for _, text in troubles) or "ok",
            hardware_id="hierlight",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)
