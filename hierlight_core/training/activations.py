"""What flows inside an ONNX graph, and the ranges that INT8 must cover there."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from hierlight_core.inference.backends.onnxruntime import compile_graph
from hierlight_core.training.export import EXACT

Tensors = dict[str, NDArray[Any]]
BORDER = 20  # a map's side over the width of its border


def activations(model: onnx.ModelProto, names: Collection[str], feeds: Sequence[Tensors]) -> Iterator[Tensors]:
    """Yield the named tensors for each of `feeds`."""
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    del probe.graph.output[:]
    probe.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    session = compile_graph(probe.SerializeToString(), {}, EXACT)
    for feed in feeds:
        yield dict(zip(names, session([feed[given.name] for given in model.graph.input]), strict=True))


def ranges(model: onnx.ModelProto, names: Collection[str], feeds: Sequence[Tensors]) -> dict[str, NDArray[np.float32]]:
    """Return the mean of each feed's least and greatest value, for those of `names` that are (B, C, H, W) maps.

    The border is left out: beside the padding, a network may learn values that are twenty times any others.
    """
    extremes: dict[str, list[tuple[float, float]]] = {}
    for tensors in activations(model, names, feeds):
        for name, maps in tensors.items():
            if maps.ndim == 4:
                rows, columns = (slice(side // BORDER, side - side // BORDER) for side in maps.shape[2:])
                inner = maps[:, :, rows, columns]
                extremes.setdefault(name, []).append((inner.min(), inner.max()))
    return {name: np.mean(pairs, axis=0, dtype=np.float32) for name, pairs in extremes.items()}
