"""Rewrite an INT8 graph in TensorRT's dialect: signed activations with no zero point, and float kernels and biases."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def to_signed(content: bytes) -> bytes:
    """An activation keeps its range. One that is never negative then has half as many levels."""
    model = onnx.load_from_string(content)
    graph = model.graph
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    values, nodes = dict(stored), []
    for node in graph.node:
        if node.op_type in ("QuantizeLinear", "DequantizeLinear"):
            source, scale, zero = node.input
            if source not in stored:
                levels = max(int(stored[zero].item()), 255 - int(stored[zero].item()))
                values[scale], values[zero] = np.float32(stored[scale].item() * levels / 127), np.int8(0)
            else:
                numbers = stored[source]
                real = numbers.astype(np.float32) * stored[scale].reshape(-1, *[1] * (numbers.ndim - 1))
                if numbers.dtype == np.int32:  # a bias
                    values[node.output[0]] = real
                    continue
                values[f"{source}.float"] = real
                del values[source]
                nodes.append(helper.make_node("QuantizeLinear", [f"{source}.float", scale, zero], [source], axis=0))
        nodes.append(node)
    used = {name for node in nodes for name in node.input}
    tensors = [numpy_helper.from_array(np.asarray(value), name) for name, value in values.items() if name in used]
    model.graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, tensors))
    return model.SerializeToString()
