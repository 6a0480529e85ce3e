"""ONNX Runtime, on the CPU or with its CUDA provider."""

import os
from collections.abc import Mapping

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read as the library starts

import onnxruntime

from hierlight_core.inference.backends import Session
from hierlight_core.options import RuntimeOptions

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


def has_cuda() -> bool:
    return CUDA in onnxruntime.get_available_providers()


def describe(graph: bytes) -> onnxruntime.InferenceSession:
    """Return a session that is quick to make, for reading a graph's inputs, outputs and metadata."""
    settings = _settings(threads=1)
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(graph, settings, providers=[CPU])


def compile_graph(graph: bytes, dimensions: Mapping[str, int], options: RuntimeOptions) -> Session:
    settings, provider = _settings(options.threads), CUDA if options.backend == "cuda" else CPU
    for name, size in dimensions.items():
        settings.add_free_dimension_override_by_name(name, size)
    session = onnxruntime.InferenceSession(graph, settings, providers=[provider])
    if provider not in session.get_providers():  # it falls back to the CPU with no more than a log line
        raise RuntimeError(f"its {provider} did not start; check CUDA and cuDNN")
    names = [value.name for value in session.get_inputs()]
    return lambda inputs: session.run(None, dict(zip(names, inputs, strict=True)))


def _settings(threads: int) -> onnxruntime.SessionOptions:
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 3
    settings.intra_op_num_threads = threads
    # Each session has its own threads, which would otherwise keep spinning while the next session works.
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    return settings
