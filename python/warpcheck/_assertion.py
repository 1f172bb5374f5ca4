"""Judges tensors that the caller already has."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

from ._contract import Contract


class Ulps(NamedTuple):
    """Over the elements of one output, in ULPs of its dtype."""

    off: int
    """The largest distance from the expected value."""
    allowed: int
    """The largest distance that a bound allowed."""


def _detached(tensors: Mapping[str, Any], role: str) -> dict[str, object]:
    if not isinstance(tensors, Mapping):
        raise TypeError(f"the {role} are a dict of tensors by name, not {type(tensors).__name__}")
    result: dict[str, object] = {}
    for name, tensor in tensors.items():
        if not hasattr(tensor, "__dlpack__"):
            raise TypeError(f"{name} is a {type(tensor).__name__}, not a tensor")
        # PyTorch does not export a tensor that needs a gradient.
        result[name] = tensor.detach() if hasattr(tensor, "detach") else tensor
    return result


def assert_correct(
    operation: str,
    inputs: Mapping[str, Any],
    outputs: Mapping[str, Any],
    *,
    contract: Contract | None = None,
    **attributes: bool | float | str,
) -> dict[str, Ulps]:
    """Raises AssertionError unless every element of `outputs` is within its bound for `inputs`.

    Tensors go by the operation's names, and may be of any library that speaks DLPack. Raises
    ValueError if they do not fit the operation, and warns if the bounds are too wide to mean much.
    """
    __tracebackhide__ = True
    # Here, since pytest imports the package on every run, whether or not a test uses it.
    from . import _core

    wrong, undecided, ulps = _core.judge(
        operation,
        _detached(inputs, "inputs"),
        _detached(outputs, "outputs"),
        attributes,
        contract or Contract(),
    )
    if wrong:
        raise AssertionError(f"{operation} is wrong{wrong}")
    if undecided:
        message = f"{operation} is undecided: the bounds of {undecided} are too wide to mean much"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return {name: Ulps(*pair) for name, pair in ulps.items()}
