"""Optimisers and their schedule."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from ultralytics.optim.muon import muon_update

from hierlight_core.training import team

MUON_RATIO = 2.5


class Muon(torch.optim.Optimizer):
    """Orthogonalised momentum for convolution kernels, which torch's own Muon refuses."""

    def __init__(self, parameters: Iterable[Tensor], rate: float, weight_decay: float):
        super().__init__(parameters, {"lr": rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            kernels = [kernel for kernel in group["params"] if kernel.grad is not None]
            for kernel in kernels:
                if not self.state[kernel]:
                    self.state[kernel]["momentum"] = torch.zeros_like(kernel)
            momenta = [self.state[kernel]["momentum"] for kernel in kernels]
            updates = muon_update([kernel.grad for kernel in kernels], momenta, beta=0.9)
            torch._foreach_mul_(kernels, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(kernels, list(updates), alpha=-group["lr"])


class Optimizer:
    """Adam, or Muon for the normalised dense kernels and Adam for the rest, under one schedule."""

    def __init__(self, network: nn.Module, muon: bool, rate: float, weight_decay: float):
        self.network, self.parameters = network, list(network.parameters())
        convolutions = [module for module in network.modules() if isinstance(module, nn.Conv2d)]
        dense = {
            c.weight: None for c in convolutions if muon and c.groups == 1 and c.bias is None and c.in_channels > 3
        }
        rest = [parameter for parameter in self.parameters if parameter not in dense]
        groups: list[dict[str, Any]] = [
            {"params": [parameter for parameter in rest if parameter.ndim > 1], "weight_decay": weight_decay},
            {"params": [parameter for parameter in rest if parameter.ndim <= 1], "weight_decay": 0},
        ]
        self.parts: list[torch.optim.Optimizer] = [torch.optim.AdamW(groups, rate, (0.9, 0.99), foreach=True)]
        if dense:
            self.parts.append(Muon(list(dense), rate * MUON_RATIO, weight_decay))

    def step(self, loss: Tensor, progress: float) -> None:
        """Descend on `loss`. The rate rises over the first 2% of the run, holds, and falls over the last 70%."""
        loss.backward()
        team.average_gradients(self.network)
        nn.utils.clip_grad_norm_(self.parameters, 10.0, foreach=True)
        factor = max(min(progress / 0.02, 1, (1 - progress) / 0.7), 0.01)
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = part.defaults["lr"] * factor
            part.step()
            part.zero_grad()

    def state_dict(self) -> dict[int, Any]:
        return {index: part.state_dict() for index, part in enumerate(self.parts)}

    def load_state_dict(self, state: dict[int, Any]) -> None:
        for index, part in enumerate(self.parts):
            part.load_state_dict(state[index])
