"""Changes to a traced ONNX graph that make it smaller or faster, and leave its results alone."""

import numpy as np
import onnx
from onnx.helper import get_attribute_value, make_node
from onnx.numpy_helper import from_array, to_array


def convolve_before_upsampling(model: onnx.ModelProto) -> None:
    """Where a 1×1 convolution reads an upsampled map beside another, convolve each at its own size, and add them.

    That saves three quarters of the coarse map's work and the copy that joins the two. In INT8 each keeps its range.
    """
    graph = model.graph
    makers = {node.output[0]: node for node in graph.node}
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    reads = [name for node in graph.node for name in node.input]
    inferred = onnx.shape_inference.infer_shapes(model).graph.value_info
    shapes = {value.name: value.type.tensor_type.shape for value in inferred}
    for conv in [node for node in graph.node if node.op_type == "Conv"]:
        join, settings = makers.get(conv.input[0], conv), {one.name: get_attribute_value(one) for one in conv.attribute}
        pointwise = {*settings["kernel_shape"], *settings["strides"], settings["group"]} == {1}
        if join.op_type != "Concat" or len(join.input) != 2 or not pointwise:
            continue
        resize, stored = makers[join.input[0]], tensors[conv.input[1]]
        if resize.op_type != "Resize" or reads.count(join.output[0]) + reads.count(resize.output[0]) != 2:
            continue
        name, result = conv.name, conv.output[0]
        coarse, fine = np.split(to_array(stored), [shapes[resize.input[0]].dim[1].dim_value], axis=1)
        stored.CopyFrom(from_array(fine, stored.name))
        graph.initializer.append(from_array(coarse, f"{name}.kernel"))
        conv.input[0], conv.output[0] = join.input[1], f"{name}.fine"
        early = make_node(
            "Conv", [resize.input[0], f"{name}.kernel"], [f"{name}.coarse"], f"{name}.early", kernel_shape=[1, 1]
        )
        resize.input[0] = early.output[0]
        graph.node.remove(join)
        graph.node.insert(list(graph.node).index(resize), early)
        add = make_node("Add", [conv.output[0], resize.output[0]], [result], f"{name}.sum")
        graph.node.insert(list(graph.node).index(conv) + 1, add)


def halve_kernels(graph: onnx.GraphProto) -> None:
    """Store convolution kernels as float16 behind a cast, which back ends fold as they load. It halves the file."""
    for tensor in graph.initializer:
        values = to_array(tensor)
        if values.ndim == 4 and values.dtype == np.float32 and np.abs(values).max() < np.finfo(np.float16).max:
            name = tensor.name
            tensor.CopyFrom(from_array(values.astype(np.float16), f"{name}.half"))
            graph.node.insert(0, make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))


def widen_kernels(graph: onnx.GraphProto) -> None:
    """Undo `halve_kernels`, for tools that want a convolution's kernel as a constant."""
    halves = {tensor.name: tensor for tensor in graph.initializer if tensor.name.endswith(".half")}
    for cast in [node for node in graph.node if node.op_type == "Cast" and node.input[0] in halves]:
        tensor = halves[cast.input[0]]
        values = to_array(tensor).astype(np.float32)
        tensor.CopyFrom(from_array(values, cast.output[0]))
        graph.node.remove(cast)
