"""Array types, and the decorator that compiles the rules of batched tasks."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile a function with numba on its first call, and cache the result on disk."""
    return _kernel(function)


def compiled_sums(function: Function) -> Function:
    """Like `compiled`, but floats may be added in any order, so that their sums vectorise."""
    return _kernel(function, fastmath={"reassoc", "contract"})


def _kernel(function: Function, **options: Any) -> Function:
    import numba

    from spg.core.kernel_cache import KernelCache

    kernel = numba.njit(function, **options)
    with suppress(RuntimeError):  # No folder can hold the cache, as in a read-only container.
        kernel._cache = KernelCache(function)  # What `cache=True` does, which takes no class.
    return kernel


def padded(rows: Sequence[Sequence[int] | Ints], fill: int = -1) -> Ints:
    """Stack rows of unequal length into one int64 matrix."""
    matrix = np.full((len(rows), max(map(len, rows), default=0)), fill, np.int64)
    for target, row in zip(matrix, rows, strict=True):
        target[: len(row)] = row
    return matrix
