"""Choose the device and the number format of training."""

import os

import torch

from hierlight_core.errors import HierLightError
from hierlight_core.recipe import Hardware


def choose_device(hardware: Hardware) -> torch.device:
    if hardware.threads:
        torch.set_num_threads(hardware.threads)
    if hardware.device == "auto" or (hardware.device == "cuda" and torch.cuda.is_available()):
        return _own_gpu() if torch.cuda.is_available() else torch.device("cpu")
    try:
        return torch.empty(0, device=hardware.device).device
    except (RuntimeError, AssertionError) as error:
        raise HierLightError(f"device {hardware.device}: {str(error).splitlines()[0]}") from error


def _own_gpu() -> torch.device:
    """Under torchrun, each of a machine's ranks takes one."""
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    torch.cuda.set_device(device)
    return device


def mixed_precision(device: torch.device) -> torch.autocast:
    """Compute in bfloat16 where the hardware does so natively. It has float32's range, so no loss is scaled."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
