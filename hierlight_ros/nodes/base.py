"""What all our nodes do alike: parameters, the lifecycle, a worker thread and diagnostics."""

import dataclasses
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar, cast

from rcl_interfaces.msg import SetParametersResult
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter

from hierlight_core.errors import HierLightError
from hierlight_core.mailbox import Mailbox
from hierlight_ros.health import Health
from hierlight_ros.host import Host
from hierlight_ros.links import Deliver, LocalSubscriber, Outlet, Subscriber
from hierlight_ros.options import LIVE, NodeOptions
from hierlight_ros.packet import Packet
from hierlight_ros.parameters import declare, overrides

Options = TypeVar("Options", bound=NodeOptions)
OutletType = TypeVar("OutletType", bound=Outlet)
JOIN_SECONDS = 1.0
QUEUE = 8  # of packets, for a node that is faster than the detector: it fills only in a hiccup


class Step(LifecycleNode, Generic[Options]):
    """A subclass builds its core object in `load`, listens in `connect`, and passes packets through `process`."""

    options_type: type[Options]

    def __init__(self, host: Host, name: str, parameters: Mapping[str, Any]):
        super().__init__(name, parameter_overrides=overrides(parameters))
        self.host, self.health = host, Health(self)
        self.options = declare(self, self.options_type)
        self.failure: Exception | None = None  # why the last configuration failed
        self.halted = threading.Event()  # of the current activation
        self.halted.set()
        self._loaded, self._connected, self._busy = False, False, threading.Lock()
        self._subscriber: Subscriber | None = None
        self._mailbox: Mailbox[Packet] | None = None
        self._threads: list[threading.Thread] = []
        self.add_on_set_parameters_callback(self._on_parameters)
        host.nodes.append(self)
        host.executor.add_node(self)
        self.advertise()

    def advertise(self) -> None:
        """Create the publishers that no setting affects."""

    def load(self) -> None:
        """Build what the node needs from `self.options`, or raise."""

    def unload(self) -> None:
        """Let go of what `load` built."""

    def apply(self, options: Options) -> None:
        """Take on new values of the live settings, or raise and change nothing."""

    def wanted(self) -> bool:
        """Whether to be connected. A node whose outputs nobody takes asks for no input."""
        return True

    def connect(self) -> None:
        raise NotImplementedError

    def process(self, packet: Packet) -> None:
        raise NotImplementedError

    def outlet(self, kind: type[OutletType], topic: str) -> OutletType:
        """Return this process's outlet for `topic`. It outlives a cleanup, as other nodes stay linked to it."""
        name = self.resolve_topic_name(topic)
        if name not in self.host.outlets:
            self.host.outlets[name] = kind(self, topic)
        return cast(OutletType, self.host.outlets[name])

    def listen(self, topic: str, remote: Callable[[Deliver], Subscriber], queue: int, inline: bool = False) -> None:
        """Feed `process` from `topic`: from a node in this process if one sends it, or else through `remote`.

        A worker thread takes the newest `queue` packets. With `inline`, a node in this process calls straight in.
        """
        outlet = self.host.outlets.get(self.resolve_topic_name(topic))
        mailbox = self._mailbox = None if outlet and inline else Mailbox[Packet](queue)
        if mailbox:
            self.start_thread(lambda: self._work(mailbox))

        def deliver(packet: Packet) -> None:
            self.health.heard = time.monotonic()
            if mailbox:
                self.health.counts["dropped"] += mailbox.put(packet)
            else:
                self._handle(packet)

        self.health.heard = time.monotonic()
        self._subscriber = LocalSubscriber(outlet, deliver) if outlet else remote(deliver)

    def stop_listening(self) -> None:
        if self._subscriber:
            self._subscriber.close()
        if self._mailbox:
            self._mailbox.close()
        self._subscriber = self._mailbox = None

    @property
    def listening(self) -> bool:
        return self._subscriber is not None

    @property
    def busy(self) -> bool:
        return self._busy.locked()

    def start_thread(self, target: Callable[[], None]) -> None:
        self._threads = [
            *filter(threading.Thread.is_alive, self._threads),
            threading.Thread(target=target, daemon=True),
        ]
        self._threads[-1].start()

    def await_listener(self, outlet: Outlet) -> None:
        """Wait until `outlet` has a subscriber, so that nothing is lost while the graph comes up.

        A node that is called inline never waits: that would hold its caller's thread, and so that node's shutdown.
        """
        inline = self.listening and self._mailbox is None
        while not inline and not outlet.heard and not self.halted.wait(0.02):
            pass

    def _work(self, mailbox: Mailbox[Packet]) -> None:
        while (packet := mailbox.take()) is not None:
            self._handle(packet)

    def _handle(self, packet: Packet) -> None:
        with self._busy:
            if self.halted.is_set():
                return
            start = time.monotonic()
            try:
                self.process(packet)
            except Exception as error:  # one bad frame must not end the flight
                self.health.fault(f"dropped a frame: {error if isinstance(error, HierLightError) else repr(error)}")
            else:
                self.health.done(time.monotonic() - start, packet.header.nanoseconds)

    def tick(self) -> None:
        if not self.halted.is_set() and self.wanted() != self._connected:
            self._connected = not self._connected
            (self.connect if self._connected else self.stop_listening)()
        if self._subscriber:
            self._subscriber.tick()
        if not self.halted.is_set():
            self.health.publish(self._subscriber.topic if self._subscriber else None)

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {p.name: p.value for p in parameters if p.name in self.options.specs()}
        try:
            options = dataclasses.replace(self.options, **changes)
            changed = {name for name in changes if getattr(options, name) != getattr(self.options, name)}
            if self._loaded and changed - LIVE:
                raise HierLightError(
                    f"{', '.join(sorted(changed - LIVE))} can change only while the node is unconfigured"
                )
            if self._loaded:
                self.apply(options)
        except HierLightError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.options = options
        for sibling in self.host.nodes:  # so that it does not matter which node of a composed graph is told
            theirs = [
                name
                for name in changed & LIVE
                if getattr(sibling.options, name, getattr(options, name)) != getattr(options, name)
            ]
            sibling.set_parameters(overrides({name: changes[name] for name in theirs}))
        return SetParametersResult(successful=True)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            self.load()
        except Exception as error:  # rclpy would swallow it; `Host.configure` raises it again
            self.failure = error
            self.unload()
            if self.host.spinning:
                self.get_logger().error(str(error))
            return TransitionCallbackReturn.FAILURE
        self.failure, self._loaded = None, True
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.halted = threading.Event()
        self._connected = False
        self.tick()
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        self.halted.set()
        self.stop_listening()
        for thread in self._threads:
            thread.join(JOIN_SECONDS)
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        with self._busy:
            self._loaded = False
            self.unload()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def close(self) -> None:
        self.on_shutdown(None)
        self.destroy_node()
