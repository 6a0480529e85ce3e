"""TensorRT 10.3 to 11, with no torch. Networks are strongly typed, so the precision is the graph's own.

This file has not run on a GPU. test/core/test_gpu.py compares it with the CPU wherever one exists.
"""

import ctypes
import logging
import math
import weakref
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import tensorrt as trt
from cuda.bindings import runtime as cuda
from numpy.typing import NDArray

from hierlight_core.inference.backends import Session
from hierlight_core.inference.backends.cache import cached
from hierlight_core.options import RuntimeOptions
from hierlight_core.sparse import MAX_ROWS

LOGGER = trt.Logger(trt.Logger.WARNING)
RUNTIME = trt.Runtime(LOGGER)
USUAL_ROWS = 512  # of the box branch, whose row counts are the only dimensions left free

log = logging.getLogger(__name__)


def _checked(result: tuple[Any, ...]) -> Any:
    if result[0] != cuda.cudaError_t.cudaSuccess:
        raise RuntimeError(f"CUDA: {result[0].name}")
    return result[1] if len(result) > 1 else None


def _build(graph: bytes, dimensions: Mapping[str, int]) -> bytes:
    log.warning("building a TensorRT engine; this takes minutes, once")
    builder = trt.Builder(LOGGER)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, LOGGER)
    if not parser.parse(graph):
        raise RuntimeError("; ".join(str(parser.get_error(index)) for index in range(parser.num_errors)))
    config, profile, sizes = (
        builder.create_builder_config(),
        builder.create_optimization_profile(),
        iter(dimensions.values()),
    )
    inputs = [network.get_input(index) for index in range(network.num_inputs)]
    for tensor in inputs:
        if dimensions:
            tensor.shape = tuple(next(sizes) if side < 0 else side for side in tensor.shape)
        elif tensor.shape[0] < 0:
            profile.set_shape(tensor.name, *((rows, *tuple(tensor.shape)[1:]) for rows in (1, USUAL_ROWS, MAX_ROWS)))
    if any(tensor.shape[0] < 0 for tensor in inputs):
        config.add_optimization_profile(profile)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise RuntimeError("the build failed; TensorRT's reason is above")
    return bytes(engine)


class _Buffer:
    """Pinned host memory and its twin on the device."""

    def __init__(self, size: int):
        self.size, self.host, self.device = size, _checked(cuda.cudaMallocHost(size)), _checked(cuda.cudaMalloc(size))
        self.memory = (ctypes.c_byte * size).from_address(self.host)
        weakref.finalize(self.memory, cuda.cudaFreeHost, self.host)  # only once no array looks at it
        weakref.finalize(self, cuda.cudaFree, self.device)


class _Session:
    """Where no dimension is free, the copies and the engine are recorded once and replayed as a CUDA graph."""

    def __init__(self, engine: trt.ICudaEngine):
        self._engine, self._context = engine, engine.create_execution_context()
        names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
        self._inputs = [name for name in names if engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT]
        self._outputs = [name for name in names if name not in self._inputs]
        self._fixed = all(side >= 0 for name in self._inputs for side in engine.get_tensor_shape(name))
        self._buffers: dict[str, _Buffer] = {}
        self._arrays: dict[str, NDArray[Any]] = {}
        self._replay = None
        self._stream = _checked(cuda.cudaStreamCreate())
        weakref.finalize(self, cuda.cudaStreamDestroy, self._stream)

    def __call__(self, inputs: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        if not self._replay:
            self._bind(inputs)
        for name, array in zip(self._inputs, inputs, strict=True):
            self._arrays[name][...] = array
        if self._replay:
            _checked(cuda.cudaGraphLaunch(self._replay, self._stream))
        else:
            self._enqueue()
        _checked(cuda.cudaStreamSynchronize(self._stream))
        if self._fixed and not self._replay:  # after one plain run, in which TensorRT finishes its set-up
            self._record()
        return [self._arrays[name] for name in self._outputs]

    def _bind(self, inputs: Sequence[NDArray[Any]]) -> None:
        for name, array in zip(self._inputs, inputs, strict=True):
            if not self._context.set_input_shape(name, array.shape):
                raise RuntimeError(f"TensorRT refuses {array.shape} for {name}")
        for name in self._inputs + self._outputs:
            shape, kind = (
                tuple(self._context.get_tensor_shape(name)),
                np.dtype(trt.nptype(self._engine.get_tensor_dtype(name))),
            )
            size = math.prod(shape) * kind.itemsize
            if name not in self._buffers or self._buffers[name].size < size:
                self._buffers[name] = _Buffer(size)
                self._context.set_tensor_address(name, self._buffers[name].device)
            self._arrays[name] = np.ndarray(shape, kind, memoryview(self._buffers[name].memory))

    def _enqueue(self) -> None:
        up, down = cuda.cudaMemcpyKind.cudaMemcpyHostToDevice, cuda.cudaMemcpyKind.cudaMemcpyDeviceToHost
        for name in self._inputs:
            buffer = self._buffers[name]
            _checked(cuda.cudaMemcpyAsync(buffer.device, buffer.host, self._arrays[name].nbytes, up, self._stream))
        if not self._context.execute_async_v3(int(self._stream)):
            raise RuntimeError("TensorRT could not run the engine")
        for name in self._outputs:
            buffer = self._buffers[name]
            _checked(cuda.cudaMemcpyAsync(buffer.host, buffer.device, self._arrays[name].nbytes, down, self._stream))

    def _record(self) -> None:
        _checked(cuda.cudaStreamBeginCapture(self._stream, cuda.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal))
        self._enqueue()
        graph = _checked(cuda.cudaStreamEndCapture(self._stream))
        self._replay = _checked(cuda.cudaGraphInstantiate(graph, 0))
        _checked(cuda.cudaGraphDestroy(graph))
        weakref.finalize(self, cuda.cudaGraphExecDestroy, self._replay)


def compile_graph(graph: bytes, dimensions: Mapping[str, int], options: RuntimeOptions) -> Session:
    gpu = _checked(cuda.cudaGetDeviceProperties(0))
    circumstances = f"TensorRT {trt.__version__}, {gpu.name.decode()}, {options.precision}, {dict(dimensions)}"
    return _Session(cached(graph, circumstances, partial(_build, graph, dimensions), RUNTIME.deserialize_cuda_engine))
