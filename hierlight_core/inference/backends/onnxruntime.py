"""ONNX Runtime on the CPU."""

import os
from collections.abc import Mapping

from hierlight_core.inference.backends import Session
from hierlight_core.options import RuntimeOptions


def compile_graph(graph: bytes, dimensions: Mapping[str, int], options: RuntimeOptions) -> Session:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library starts
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 3
    settings.intra_op_num_threads = options.threads
    # Each session has its own threads, which would otherwise keep spinning while the next session works.
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    for name, size in dimensions.items():
        settings.add_free_dimension_override_by_name(name, size)
    session = onnxruntime.InferenceSession(graph, settings, providers=["CPUExecutionProvider"])
    names = [value.name for value in session.get_inputs()]
    return lambda inputs: session.run(None, dict(zip(names, inputs, strict=True)))
