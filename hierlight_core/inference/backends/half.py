"""Put FP16 into the graph itself. TensorRT 11 has no builder flag for it, and ONNX Runtime never had one."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def to_half(content: bytes) -> bytes:
    """Return the graph computing in float16, with its inputs and outputs as they were."""
    model = onnx.load_from_string(content)
    graph = model.graph
    scales = {name for node in graph.node if node.op_type == "Resize" for name in node.input[1:]}  # must stay float32
    for tensor in graph.initializer:
        if tensor.name not in scales:
            _halve(tensor)
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("t") and node.output[0] not in scales:
                _halve(attribute.t)
            elif node.op_type == "Cast" and attribute.name == "to" and attribute.i == TensorProto.FLOAT:
                attribute.i = TensorProto.FLOAT16

    entries, exits = (
        [v.name for v in values if v.type.tensor_type.elem_type == TensorProto.FLOAT]
        for values in (graph.input, graph.output)
    )
    inside = {name: f"{name}.inside" for name in entries + exits}
    for node in graph.node:
        node.input[:], node.output[:] = (
            [inside.get(name, name) for name in names] for names in (node.input, node.output)
        )
    for name in entries:
        graph.node.insert(0, helper.make_node("Cast", [name], [inside[name]], to=TensorProto.FLOAT16))
    graph.node.extend(helper.make_node("Cast", [inside[name]], [name], to=TensorProto.FLOAT) for name in exits)
    del graph.value_info[:]
    return model.SerializeToString()


def _halve(tensor: TensorProto) -> None:
    if tensor.data_type == TensorProto.FLOAT:
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), tensor.name))
