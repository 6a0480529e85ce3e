"""Cameras and streams."""

import re
import threading
from collections.abc import Iterator

import cv2

from hierlight_core.errors import HierLightError
from hierlight_core.frames.frame import Frame, OnFault
from hierlight_core.frames.images import stretch
from hierlight_core.mailbox import Mailbox

RETRY_SECONDS = 0.5
# Left alone, OpenCV hands over NV12 as a tall grey picture.
CONVERSION = "! videoconvert ! video/x-raw,format={BGR,GRAY8,GRAY16_LE} "
GSTREAMER_TIMEOUTS = (cv2.getVersionMajor(), cv2.getVersionMinor()) >= (4, 7)


class LiveSource:
    """A thread drains the device, so that its buffer never ages and a slow reader gets the newest frame.

    When frames stop for `timeout` seconds, that thread reopens the device until they come again.
    """

    def __init__(self, address: str, api: int, timeout: float):
        self.rate: float | None = None
        self.length: int | None = None
        self._address, self._api, self._timeout = address, api, timeout
        self._shown = re.sub(r"(?<=://)\S*@|(?<=://)([^?\s]*)\?\S*|user-pw=\S+", r"\1", address)  # no passwords in logs
        if api == cv2.CAP_GSTREAMER:
            self._address, sinks = re.subn(r"(?=!\s*appsink\b)", CONVERSION, address)
            if not sinks:
                raise HierLightError(f"{self._shown}: a GStreamer pipeline must end in appsink")
        if not cv2.videoio_registry.hasBackend(api):
            backend = cv2.videoio_registry.getBackendName(api)
            raise HierLightError(f"{self._shown}: this OpenCV was built without {backend}; use the system's OpenCV")
        capture = self._open()
        if not capture.isOpened():
            advice = "its plug-ins are installed and give raw video" if api == cv2.CAP_GSTREAMER else "it is not in use"
            raise HierLightError(f"{self._shown}: cannot be opened; check that it is there, and that {advice}")
        self._newest: Mailbox[Frame | HierLightError] = Mailbox()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._drain, args=(capture,), daemon=True)
        self._thread.start()

    def _open(self) -> cv2.VideoCapture:
        # A back end that takes no timeouts fails to open if given them. V4L2 has one of its own.
        if self._api == cv2.CAP_V4L2 or (self._api == cv2.CAP_GSTREAMER and not GSTREAMER_TIMEOUTS):
            return cv2.VideoCapture(self._address, self._api)
        limit = round(1000 * self._timeout)
        return cv2.VideoCapture(
            self._address, self._api, [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, limit, cv2.CAP_PROP_READ_TIMEOUT_MSEC, limit]
        )

    def _drain(self, capture: cv2.VideoCapture) -> None:
        count = 0
        while not self._closed.is_set():
            if (image := capture.read()[1]) is not None:
                if image.ndim == 2:
                    image = cv2.cvtColor(image if image.itemsize == 1 else stretch(image), cv2.COLOR_GRAY2BGR)
                self._newest.put(Frame(image, count))
                count += 1
                continue
            capture.release()
            if not self._closed.wait(RETRY_SECONDS):
                self._newest.put(HierLightError(f"{self._shown}: gives no frames; reopening it"))
                capture = self._open()
        capture.release()

    def frames(self, on_fault: OnFault) -> Iterator[Frame]:
        while (item := self._newest.take()) is not None:
            if isinstance(item, Frame):
                yield item
            else:
                on_fault(item)

    def close(self) -> None:
        self._closed.set()
        self._newest.close()
        self._thread.join(0.5)  # it may sit in a read until the timeout
