"""OpenVINO on the CPU."""

import io
import sys
from collections.abc import Mapping, Sequence
from functools import cache, partial
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierlight_core.inference.backends import Session
from hierlight_core.inference.backends.cache import cached
from hierlight_core.options import RuntimeOptions

CONVERTER = "openvino.tools.ovc"


@cache
def import_openvino() -> ModuleType:
    """Import OpenVINO without its model converter, which reports its own import over the network."""
    blocked = sys.modules.setdefault(CONVERTER, None) is None  # type: ignore[arg-type]
    try:
        import openvino
    finally:
        if blocked:
            del sys.modules[CONVERTER]
    return openvino


@cache
def _core() -> Any:
    return import_openvino().Core()


def _build(graph: bytes, dimensions: Mapping[str, int], config: dict[str, Any]) -> bytes:
    model = _core().read_model(graph)
    # OpenVINO drops the names of ONNX's free dimensions. Those that we fix all belong to the first input, in order.
    if dimensions:
        sizes = iter(dimensions.values())
        shape = [next(sizes) if side.is_dynamic else side.get_length() for side in model.inputs[0].partial_shape]
        model.reshape({0: shape})
    compiled = io.BytesIO()
    _core().compile_model(model, "CPU", config).export_model(compiled)
    return compiled.getvalue()


def _load(config: dict[str, Any], compiled: bytes) -> Any:
    return _core().import_model(io.BytesIO(compiled), "CPU", config).create_infer_request()


def compile_graph(graph: bytes, dimensions: Mapping[str, int], options: RuntimeOptions) -> Session:
    config: dict[str, Any] = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": options.threads}
    config["ENABLE_CPU_PINNING"] = False  # every process would pin itself to the same cores
    if options.precision == "fp32":
        config["INFERENCE_PRECISION_HINT"] = "f32"
    cpu = [_core().get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    circumstances = f"OpenVINO {import_openvino().get_version()} {cpu} {dict(dimensions)} {config}"
    request = cached(graph, circumstances, lambda: _build(graph, dimensions, config), partial(_load, config))
    tensor = import_openvino().Tensor

    def run(inputs: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        arrays = [np.require(array, requirements=["C", "W"]) for array in inputs]  # they must outlive the call
        for index, array in enumerate(arrays):  # `infer` would take longer to sort out its arguments than a small graph
            request.set_input_tensor(index, tensor(array, shared_memory=True))
        return list(request.infer(share_outputs=True).values())

    return run
