"""Declare a setting once; command-line flags, ROS parameters and the docs' tables are derived from it."""

import dataclasses
import math
import numbers
from collections.abc import Mapping
from typing import Any, TypeVar

from hierlight_core.errors import HierLightError

AUTO = "auto"  # spells None where there is no None: in ROS parameters and launch arguments

T = TypeVar("T")
S = TypeVar("S", bound="Settings")


@dataclasses.dataclass(frozen=True)
class Spec:
    """What a setting accepts. `kind` is bool, int, float or str."""

    kind: type
    help: str
    limits: tuple[float, float] | None
    choices: tuple[str, ...]

    def checked(self, name: str, value: Any) -> Any:
        """Return `value` as this setting's type: 1 serves for 1.0, and a camera index for a string."""
        convertible = {int: numbers.Integral, float: numbers.Real, str: numbers.Integral}.get(self.kind, ())
        if isinstance(value, convertible) and not isinstance(value, bool):
            value = self.kind(value)
        if not isinstance(value, self.kind) or (self.kind is int and isinstance(value, bool)):
            raise HierLightError(f"{name} is {value!r}, but must be of type {self.kind.__name__}")
        if self.limits and not self.limits[0] <= value <= self.limits[1]:  # type: ignore[operator]
            raise HierLightError(f"{name} is {value}, but must be {self.range}")
        if self.choices and value not in self.choices:
            raise HierLightError(f"{name} is {value!r}, but must be {self.range}")
        return value

    def parsed(self, name: str, text: str) -> Any:
        """Return the value that `text` spells, as a launch argument gives it."""
        if text == AUTO and self.kind is not str:
            return text
        try:
            value = {"true": True, "false": False}[text.lower()] if self.kind is bool else self.kind(text)
        except (KeyError, ValueError):
            value = text
        return self.checked(name, value)

    @property
    def range(self) -> str:
        if self.limits:
            low, high = self.limits
            return f"at least {low:.10g}" if math.isinf(high) else f"from {low:.10g} to {high:.10g}"
        return "one of " + ", ".join(self.choices) if self.choices else ""


def setting(
    default: T,
    help: str,
    limits: tuple[float, float] | None = None,
    *,
    choices: tuple[str, ...] = (),
    kind: type | None = None,
) -> T:
    """Declare a field of a `Settings` class. A default of None means "not set", and needs `kind`."""
    return dataclasses.field(default=default, metadata={"spec": Spec(kind or type(default), help, limits, choices)})


@dataclasses.dataclass(frozen=True)
class Settings:
    """Base of the frozen dataclasses whose fields come from `setting`. An instance is always valid."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            unset = field.default is None and value in (None, AUTO)
            object.__setattr__(self, field.name, None if unset else field.metadata["spec"].checked(field.name, value))

    @classmethod
    def specs(cls) -> dict[str, tuple[Spec, Any]]:
        """Return each setting's specification and default, by name."""
        return {field.name: (field.metadata["spec"], field.default) for field in dataclasses.fields(cls)}

    @classmethod
    def pick(cls: type[S], values: Mapping[str, Any]) -> S:
        """Build from those of `values` that are this class's settings and are not None."""
        return cls(**{name: values[name] for name in cls.specs() if values.get(name) is not None})
