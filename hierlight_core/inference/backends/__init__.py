"""Libraries that execute ONNX graphs. Each module has `compile_graph(graph, dimensions, options) -> Session`."""

import importlib.util
import platform
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from hierlight_core.errors import HierLightError
from hierlight_core.options import RuntimeOptions

# Takes the inputs and returns the outputs, both in the graph's order. The next call may overwrite the outputs.
Session = Callable[[Sequence[NDArray[Any]]], list[NDArray[Any]]]

GPU_BACKENDS = ("tensorrt", "cuda")
GPU_DEVICES = ("/dev/nvidia0", "/dev/nvgpu", "/dev/nvhost-gpu")  # a card, and Jetsons new and old
NEEDS = {
    "tensorrt": ("tensorrt", "cuda", "onnx"),
    "cuda": ("onnxruntime", "onnx"),
    "openvino": ("openvino",),
    "onnxruntime": ("onnxruntime",),
}


def has_gpu() -> bool:
    return any(Path(device).exists() for device in GPU_DEVICES)


def obstacle(backend: str) -> str | None:
    """Return why `backend` cannot run here, if it cannot."""
    if backend in GPU_BACKENDS and not has_gpu():
        return "there is no NVIDIA GPU"
    if missing := [module for module in NEEDS[backend] if not importlib.util.find_spec(module)]:
        return f"Python cannot import {', '.join(missing)}"
    if backend == "cuda":
        from hierlight_core.inference.backends.onnxruntime import has_cuda

        return None if has_cuda() else "this ONNX Runtime is not onnxruntime-gpu"
    return None


def cpu_backends() -> list[str]:
    """Return those that are installed, fastest first. OpenVINO is slow on ARM."""
    cpu = ["openvino", "onnxruntime"] if platform.machine() in ("x86_64", "AMD64") else ["onnxruntime", "openvino"]
    return [backend for backend in cpu if not obstacle(backend)]


def usable_backends() -> list[str]:
    return [backend for backend in GPU_BACKENDS if not obstacle(backend)] + cpu_backends()


def choose_backend(wanted: str) -> str:
    backend = next(iter(usable_backends()), "onnxruntime") if wanted == "auto" else wanted
    if cause := obstacle(backend):
        raise HierLightError(f"backend {backend}: {cause}")
    return backend


def compile_graph(graph: bytes, dimensions: Mapping[str, int], options: RuntimeOptions) -> Session:
    """`options` names a back end and a precision, not auto."""
    library = "onnxruntime" if options.backend == "cuda" else options.backend
    try:
        if options.precision == "fp16":
            from hierlight_core.inference.backends.half import to_half

            graph = to_half(graph)
        elif (options.precision, options.backend) == ("int8", "tensorrt"):
            from hierlight_core.inference.backends.signed import to_signed

            graph = to_signed(graph)
        return importlib.import_module(f"{__name__}.{library}").compile_graph(graph, dimensions, options)
    except Exception as error:  # each library has its own kinds
        raise HierLightError(f"{options.backend} cannot load it: {' '.join(str(error).split())[-200:]}") from error
