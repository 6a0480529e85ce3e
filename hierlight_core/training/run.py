"""The loop that every network trains in: budget, weight averaging, progress, checkpoints and resuming."""

import copy
import io
import logging
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from tqdm import tqdm

from hierlight_core.errors import HierLightError
from hierlight_core.files import atomic
from hierlight_core.training import team
from hierlight_core.training.optimizer import Optimizer

CHECKPOINT_SECONDS = 60.0
CURVE_POINTS = 100

log = logging.getLogger(__name__)


class Run:
    """Lasts `steps` steps or `minutes` of training time, whichever ends first. Resumes from `checkpoint`."""

    def __init__(
        self,
        network: nn.Module,
        optimizer: Optimizer,
        checkpoint: Path,
        steps: int,
        minutes: float | None,
        clock: Callable[[], float] = time.monotonic,
    ):
        self.network, self.optimizer, self.checkpoint = network, optimizer, checkpoint
        self.steps, self.minutes, self.clock = max(steps, 1), minutes, clock
        self.average = copy.deepcopy(network).eval().requires_grad_(False)
        self.step, self.seconds, self.loss, self.stopped = 0, 0.0, 0.0, False
        self.notes: dict[str, float] = {}  # the caller's own state, kept across a resume
        self.curve: list[tuple[int, float]] = []  # step and loss, at each hundredth of the run
        self._resume()

    @property
    def progress(self) -> float:
        by_time = 0 if self.minutes is None else self.seconds / max(60 * self.minutes, 1e-9)
        return 1.0 if self.stopped else min(max(self.step / self.steps, by_time), 1.0)

    def __iter__(self) -> Iterator[int]:
        """Yield step numbers. The caller passes each step's loss to `learn`."""
        saved, last = self.seconds, self.clock()
        layout = "{desc} {percentage:3.0f}% |{bar:20}| {elapsed} gone, {remaining} left{postfix}"
        with tqdm(
            desc=self.checkpoint.stem,
            total=1,
            initial=self.progress,
            bar_format=layout,
            mininterval=2,
            disable=team.rank() > 0,
        ) as bar:
            while self.progress < 1:
                yield self.step
                now = self.clock()
                self.step, self.seconds, last = self.step + 1, self.seconds + now - last, now
                self.seconds, self.stopped = team.from_leader((self.seconds, self.stopped))
                if self.progress * CURVE_POINTS >= len(self.curve):
                    self.curve.append((self.step, round(self.loss, 3)))
                bar.set_postfix_str(f"step {self.step}, loss {self.loss:.3f}", refresh=False)
                bar.update(self.progress - bar.n)
                if self.seconds - saved >= CHECKPOINT_SECONDS or self.progress == 1:
                    self._save()
                    saved = self.seconds

    def summary(self) -> dict[str, Any]:
        return {
            "steps": self.step,
            "trained_minutes": round(self.seconds / 60, 1),
            "loss": round(self.loss, 3),
            "curve": self.curve,
        }

    def learn(self, loss: Tensor) -> None:
        value = float(loss.detach())
        if not torch.isfinite(loss):
            raise HierLightError(
                f"{self.checkpoint.stem}: the loss is {value} at step {self.step}; lower learning_rate"
            )
        self.optimizer.step(loss, self.progress)
        self.loss += (value - self.loss) / min(self.step + 1, 100)
        self._update_average()

    @torch.no_grad()
    def _update_average(self) -> None:
        """Average over about the last twentieth of the steps so far."""
        averaged, current = (
            [tensor for tensor in (*module.parameters(), *module.buffers()) if tensor.is_floating_point()]
            for module in (self.average, self.network)
        )
        torch._foreach_lerp_(averaged, current, 20 / (self.step + 20))

    def _state(self) -> dict[str, Any]:
        state = {name: getattr(self, name).state_dict() for name in ("network", "average", "optimizer")}
        return state | {
            "run": {name: getattr(self, name) for name in ("step", "seconds", "loss", "stopped", "notes", "curve")}
        }

    def _save(self) -> None:
        if team.rank() == 0:
            with atomic(self.checkpoint) as scratch:
                torch.save(self._state(), scratch)

    def _resume(self) -> None:
        content = team.from_leader(
            self.checkpoint.read_bytes() if team.rank() == 0 and self.checkpoint.exists() else None
        )
        if content is None:
            return
        try:
            state = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
            for name in ("network", "average", "optimizer"):
                getattr(self, name).load_state_dict(state[name])
            vars(self).update(state["run"])
        except Exception as error:  # torch.load raises whatever the damage leads to
            raise HierLightError(f"{self.checkpoint}: damaged checkpoint; delete it to start afresh") from error
        log.info("%s: resuming at step %d", self.checkpoint, self.step)
