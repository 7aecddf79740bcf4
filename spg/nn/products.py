"""Matrix products for prediction on the CPU, where torch's own way is not the fastest."""

from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import torch
from llvmlite.binding import get_host_cpu_name  # type: ignore[import-untyped]
from torch import Tensor, nn

from spg.core.arrays import Floats, Ints, compiled_sums

_IS_WIDE_AMD = (
    get_host_cpu_name().startswith("znver")
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
    and torch.backends.mkldnn.is_available()
)
_LARGE = 128
"""With fewer rows or inputs, copying to oneDNN and back costs more than it saves."""
_DERIVED: WeakKeyDictionary[nn.Module, tuple[Any, Any]] = WeakKeyDictionary()

Value = TypeVar("Value")


def predicts_on_cpu(layer: nn.Module, inputs: Tensor) -> bool:
    """Whether a float32 kernel without gradients can stand in for the layer."""
    learns = layer.training or torch.is_grad_enabled() or torch.is_autocast_enabled("cpu")
    return not learns and inputs.is_cpu and inputs.dtype == torch.float32


def derived(layer: nn.Module, compute: Callable[[], Value]) -> Value:
    """What a prediction computes from a layer's weights alone. It is kept until they change.

    On a single sentence, that work would be a fifth of the call.
    """
    state = [(own.data_ptr(), own.is_inference() or own._version) for own in layer.parameters()]
    if (known := _DERIVED.get(layer)) is None or known[0] != state:
        known = _DERIVED[layer] = state, compute()
    return known[1]


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """On AMD, torch's usual library leaves AVX-512 unused, and oneDNN is twice as fast."""
    if _IS_WIDE_AMD and min(inputs.shape[:-1].numel(), inputs.shape[-1]) >= _LARGE:
        return nn.functional.linear(inputs.to_mkldnn(), weight, bias).to_dense()
    return nn.functional.linear(inputs, weight, bias)


class Linear(nn.Linear):
    """A layer that predicts through `linear`."""

    def forward(self, inputs: Tensor) -> Tensor:
        product = linear if predicts_on_cpu(self, inputs) else nn.functional.linear
        return product(inputs, self.weight, self.bias)


@compiled_sums
def multiply_rows(matrix: Floats, rows: Ints, vector: Floats, products: Floats) -> None:
    """`products[: len(rows)] = matrix[rows] @ vector`. Four rows share each load of the vector."""
    last, zero = len(rows) - 1, vector.dtype.type(0)
    for first in range(0, len(rows), 4):
        second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
        p, q, r, s = rows[first], rows[second], rows[third], rows[fourth]
        a = b = c = d = zero
        for unit in range(len(vector)):
            a += matrix[p, unit] * vector[unit]
            b += matrix[q, unit] * vector[unit]
            c += matrix[r, unit] * vector[unit]
            d += matrix[s, unit] * vector[unit]
        products[first], products[second], products[third], products[fourth] = a, b, c, d
