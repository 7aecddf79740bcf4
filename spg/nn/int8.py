"""A network's large matrix products in 8-bit integers, by ONNX Runtime. It needs the extra `int8`.

Only the products change, so each network is still defined once, and its weights stay float32.

A batch's shape decides the last bits of a float32 sum, and rounding to 8 bits would magnify them.
So all that comes before a rounding must be the same in any batch. A policy's steps are not, and
stay in float32.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from spg.core.arrays import Floats, Ints, compiled
from spg.core.errors import SpgError
from spg.core.policy import Encoder
from spg.nn.bilstm import BiLSTM
from spg.nn.fields import FieldEmbeddings
from spg.nn.products import Linear
from spg.nn.slots import SlotLayer

_MIN_WEIGHTS = 4_000
"""A smaller product gains less than a call to the runtime costs."""
_LARGEST = 63
"""Without VNNI, x86 adds two products in 16 bits, which a larger weight could overflow."""
_ZERO = 128
"""The fast products take unsigned inputs."""
_THREAD_WORK = 1 << 26
"""The multiplications that repay starting a thread."""


def quantise(network: nn.Module) -> None:
    """For prediction on the CPU. The network cannot be trained afterwards."""
    layer: Any
    parts = (p for p in network.modules() if isinstance(p, Encoder | FieldEmbeddings | SlotLayer))
    for layer in (layer for part in parts for layer in part.modules()):
        if type(layer) in (nn.Linear, Linear):
            layer.forward = _product(layer.weight, layer.bias)  # type: ignore[assignment]
        elif isinstance(layer, BiLSTM):
            layer.fix_products(_product)
        elif hasattr(layer, "batch_invariant"):
            layer.batch_invariant = True


def _product(weight: Tensor, bias: Tensor | None) -> Callable[[Tensor], Tensor]:
    """A small one is summed in float64, where the order of the terms is lost on the result."""
    if weight.numel() >= _MIN_WEIGHTS:
        return int8_product(weight, bias)
    weights = weight.detach().double(), None if bias is None else bias.detach().double()
    return lambda x: nn.functional.linear(x.double(), *weights).float()


def int8_product(weight: Tensor, bias: Tensor | None) -> Callable[[Tensor], Tensor]:
    """`linear` with these weights. Each row has its own scale, so that no other affects it."""
    matrix = weight.detach().numpy().T
    scales = np.abs(matrix).max(axis=0).clip(min=1e-12) / np.float32(_LARGEST)
    offsets = np.zeros_like(scales) if bias is None else bias.detach().numpy()
    multiply, size = _integer_product(np.round(matrix / scales).astype(np.int8)), matrix.size

    def of_rows(rows: Floats) -> Floats:
        levels, steps = _quantised(rows)
        sums = multiply(levels)
        _rescale(sums, steps, scales, offsets)
        return sums

    def product(x: Tensor) -> Tensor:
        rows = np.ascontiguousarray(x.numpy()).reshape(-1, x.shape[-1])
        if (threads := min(torch.get_num_threads(), len(rows) * size // _THREAD_WORK)) > 1:
            with ThreadPoolExecutor(threads) as pool:
                y = np.concatenate(list(pool.map(of_rows, np.array_split(rows, threads))))
        else:
            y = of_rows(rows)
        return torch.from_numpy(y.reshape(*x.shape[:-1], len(scales)))

    return product


def _integer_product(matrix: Ints) -> Callable[[Ints], Floats]:
    try:
        import onnxruntime
        from onnx import numpy_helper, parser
    except ImportError:
        raise SpgError(
            "--precision int8 needs ONNX Runtime; pip install onnxruntime onnx"
        ) from None

    model = parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 17, "com.microsoft" : 1]>
        linear (uint8[M, K] x) => (float[M, N] y) <float one = {{1}}, uint8 zero = {{{_ZERO}}}>
        {{ y = com.microsoft.MatMulIntegerToFloat(x, matrix, one, one, zero) }}
    """)
    model.graph.initializer.append(numpy_helper.from_array(matrix, "matrix"))
    options = onnxruntime.SessionOptions()
    # Or each product would keep a pool of threads, which a forked process would be without.
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # Or each product would keep its largest result.
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    return lambda levels: session.run(None, {"x": levels})[0]


@compiled
def _quantised(rows: Floats) -> tuple[Ints, Floats]:
    """The levels, and each row's step from one level to the next."""
    levels, bits = np.empty(rows.shape, np.uint8), rows.view(np.int32)
    largest = np.zeros(len(rows), np.float32)
    for row in range(len(rows)):
        top = np.int32(0)
        for column in range(rows.shape[1]):  # Magnitudes sort as their bits do, which vectorises.
            top = max(top, np.int32(bits[row, column] & 0x7FFFFFFF))
        largest[row] = max(np.int32(top).view(np.float32), np.float32(1e-12))
        factor = np.float32(_ZERO - 1) / largest[row]
        for column in range(rows.shape[1]):
            levels[row, column] = np.int32(rows[row, column] * factor + np.float32(_ZERO + 0.5))
    return levels, largest / np.float32(_ZERO - 1)


@compiled
def _rescale(sums: Floats, steps: Floats, scales: Floats, offsets: Floats) -> None:
    for row, step in enumerate(steps):
        for column in range(len(scales)):
            sums[row, column] = sums[row, column] * step * scales[column] + offsets[column]
