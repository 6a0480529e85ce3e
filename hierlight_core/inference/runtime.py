"""A model on a back end, at a precision."""

import dataclasses
import logging
from collections.abc import Mapping

from hierlight_core.errors import HierLightError
from hierlight_core.inference import backends
from hierlight_core.inference.backends import GPU_BACKENDS, Session
from hierlight_core.inference.precision import choose_precision, int8_graphs
from hierlight_core.model import Model, int8_graph
from hierlight_core.options import RuntimeOptions

log = logging.getLogger(__name__)


class Runtime:
    def __init__(self, model: Model, options: RuntimeOptions):
        self.model, self.backend = model, backends.choose_backend(options.backend)
        self.precision = choose_precision(model, dataclasses.replace(options, backend=self.backend))
        self.int8_graphs = int8_graphs(model, options.precision) if self.precision == "int8" else set()
        self.options = dataclasses.replace(options, backend=self.backend, precision=self.precision)
        self.warning = None  # what the user should keep being told
        if options.backend == "auto" and self.backend not in GPU_BACKENDS and backends.has_gpu():
            causes = "; ".join(f"{name}: {backends.obstacle(name)}" for name in GPU_BACKENDS)
            self.warning = f"THE GPU IS UNUSED, and the model runs on the CPU ({causes})"
            log.warning(self.warning)
        self._shared: dict[str, Session] = {}

    def shared_session(self, graph: str) -> Session:
        """Compile a graph once for all the steps that ask for it. They must not call it at the same time."""
        if graph not in self._shared:
            self._shared[graph] = self.session(graph, {})
        return self._shared[graph]

    def session(self, graph: str, dimensions: Mapping[str, int], minor: bool = False) -> Session:
        """Compile one of the model's graphs, with the named `dimensions` fixed.

        A `minor` graph is little work, so it runs on the CPU if the GPU's library cannot build it.
        """
        try:
            return self._compile(graph, dimensions, self.options)
        except HierLightError as error:
            if not (minor and self.backend in GPU_BACKENDS):
                raise
            log.warning("%s; running it on the CPU", error)
            return self._compile(
                graph, dimensions, dataclasses.replace(self.options, backend="onnxruntime", precision="fp32")
            )

    def _compile(self, graph: str, dimensions: Mapping[str, int], options: RuntimeOptions) -> Session:
        if graph in self.int8_graphs:
            graph = int8_graph(graph)
        content = self.model.file(graph)
        try:
            return backends.compile_graph(content, dimensions, options)
        except HierLightError as error:
            raise HierLightError(f"{self.model.name}/{graph}: {error}") from error
