"""Libraries that execute ONNX graphs, behind one small interface."""

import importlib
import importlib.util
import platform
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from hierlight_core.errors import HierLightError
from hierlight_core.model import Model
from hierlight_core.options import RuntimeOptions

# Takes the inputs and returns the outputs, both in the graph's order. The next call may overwrite the outputs.
Session = Callable[[Sequence[NDArray[Any]]], list[NDArray[Any]]]


def choose_backend(wanted: str) -> str:
    """Return the back end that `wanted` stands for on this machine."""
    preferred = (
        ["openvino", "onnxruntime"] if platform.machine() in ("x86_64", "AMD64") else ["onnxruntime", "openvino"]
    )
    candidates = preferred if wanted == "auto" else [wanted]
    for name in candidates:
        if importlib.util.find_spec(name):
            return name
    raise HierLightError(f"backend {wanted}: {' or '.join(candidates)} is not installed; `pip install {candidates[0]}`")


class Runtime:
    """A model, and the back end that runs its graphs."""

    def __init__(self, model: Model, options: RuntimeOptions):
        self.model, self.options, self.backend = model, options, choose_backend(options.backend)
        self._shared: dict[str, Session] = {}

    def shared_session(self, graph: str) -> Session:
        """Compile a graph once for all the steps that ask for it. They must not call it at the same time."""
        if graph not in self._shared:
            self._shared[graph] = self.session(graph, {})
        return self._shared[graph]

    def session(self, graph: str, dimensions: Mapping[str, int]) -> Session:
        """Compile one of the model's graphs, with the named `dimensions` fixed."""
        content = self.model.file(graph)
        module = importlib.import_module(f"{__name__}.{self.backend}")
        try:
            return module.compile_graph(content, dimensions, self.options)
        except Exception as error:  # each library has its own kinds
            cause = " ".join(str(error).split())[-200:]
            raise HierLightError(f"{self.model.name}/{graph}: {self.backend} cannot load it: {cause}") from error
