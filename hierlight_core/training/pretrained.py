"""Start a backbone from the published weights that its architecture names."""

import logging
import os

import safetensors.torch
import torch

from hierlight_core.errors import HierLightError
from hierlight_core.networks.architecture import Architecture, Body
from hierlight_core.networks.blocks import Conv

log = logging.getLogger(__name__)


def load_pretrained(body: Body, architecture: Architecture) -> None:
    """Fill the layers up to `through` from a timm checkpoint on Hugging Face, which is fetched once and then cached."""
    source = architecture.get("pretrained")
    if not source:
        return
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub

    repository = source["repository"]
    path = huggingface_hub.try_to_load_from_cache(repository, "model.safetensors")
    if not isinstance(path, str):
        log.info("downloading %s", repository)
        try:
            path = huggingface_hub.hf_hub_download(repository, "model.safetensors")
        except Exception as error:  # the kinds depend on the release of its HTTP library
            raise HierLightError(
                f"{repository}: cannot be downloaded ({type(error).__name__}); set `pretrained: null` to do without"
            ) from error
    copy_backbone(body, safetensors.torch.load_file(path), source["through"], repository)


@torch.no_grad()
def copy_backbone(body: Body, weights: dict[str, torch.Tensor], through: str, origin: str) -> None:
    """Pair our convolutions with timm's in the order that both run them."""
    names = list(body.layers)
    layers = [body.layers[name] for name in names[: names.index(through) + 1]]
    ours = [module for layer in layers for module in layer.modules() if isinstance(module, Conv)]
    theirs = sorted(
        (name.removesuffix(".weight") for name, value in weights.items() if value.ndim == 4), key=_run_order
    )
    if [tuple(layer.conv.weight.shape) for layer in ours] != [
        tuple(weights[f"{name}.weight"].shape) for name in theirs[: len(ours)]
    ]:
        raise HierLightError(f"{origin}: does not fit the layers up to {through}; set `pretrained: null` to do without")
    for layer, name in zip(ours, theirs, strict=False):
        block = name.removesuffix("conv").removesuffix("conv_stem")
        norm = next(prefix for prefix in (f"{block}bn.", f"{block}bn1.") if f"{prefix}weight" in weights)
        layer.conv.weight.copy_(weights[f"{name}.weight"])
        layer.norm.load_state_dict({key: weights[norm + key] for key in layer.norm.state_dict()})
    ours[0].conv.weight.copy_(ours[0].conv.weight.flip(1))  # it learnt on RGB


def _run_order(name: str) -> tuple[float, ...]:
    if not name.startswith("blocks."):
        return (-1 if name == "conv_stem" else float("inf"),)
    _, stage, unit, part, *_ = name.split(".")
    return int(stage), int(unit), ["conv", "dw_start", "pw_exp", "dw_mid", "pw_proj"].index(part)
