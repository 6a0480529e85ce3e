"""Train on several GPUs or machines under torchrun. Alone, every function here does nothing."""

import contextlib
import os
from collections.abc import Iterator
from typing import TypeVar

import torch

# An optimiser imports this, and its default arguments then keep any live group for good. That group's threads would
# abort a rank as it exits, and torchrun would kill the others.
import torch.distributed.nn
from torch import distributed, nn

T = TypeVar("T")


@contextlib.contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Work together within the block. Each rank draws its own crops, and all take the same averaged step."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()


def rank() -> int:
    return int(os.environ.get("RANK", 0))


def size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def from_leader(value: T) -> T:
    """Return rank 0's `value` on every rank. Only it has the checkpoint, and only its clock counts."""
    box = [value]
    if size() > 1:
        distributed.broadcast_object_list(box, 0)
    return box[0]


def average_gradients(network: nn.Module) -> None:
    if size() > 1:
        gradients = [parameter.grad for parameter in network.parameters() if parameter.grad is not None]
        flat = torch.cat([gradient.flatten() for gradient in gradients]) / size()
        distributed.all_reduce(flat)
        for gradient, part in zip(gradients, flat.split([gradient.numel() for gradient in gradients]), strict=True):
            gradient.copy_(part.view(gradient.shape))
