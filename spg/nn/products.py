"""Matrix products for prediction on the CPU.

torch multiplies float32 with MKL, which leaves AVX-512 unused on AMD's processors. oneDNN uses it,
but compiles and keeps a kernel for each shape, so it is given only a few.
"""

import torch
from torch import Tensor, nn

_ROW_STEP, _MAX_ROWS = 32, 256
_LEAST_INPUTS = 128
"""With fewer, writing the result takes longer than computing it."""


def _has_wide_kernels() -> bool:
    return (
        torch.backends.cpu.get_cpu_capability() == "AVX512"
        and torch.backends.mkldnn.is_available()
        and hasattr(torch.ops.mkldnn, "_linear_pointwise")  # torch has no public way in.
    )


_WIDE = _has_wide_kernels()


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`nn.functional.linear` for a matrix of inputs."""
    large = len(inputs) >= _ROW_STEP and inputs.shape[1] >= _LEAST_INPUTS
    plain = inputs.is_cpu and inputs.dtype == weight.dtype == torch.float32
    if not (_WIDE and large and plain) or torch.is_grad_enabled():
        return nn.functional.linear(inputs, weight, bias)
    blocks = [_block(rows, weight, bias) for rows in inputs.split(_MAX_ROWS)]
    return torch.cat(blocks) if len(blocks) > 1 else blocks[0]


def _block(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    spare = -len(inputs) % _ROW_STEP
    rows = nn.functional.pad(inputs, (0, 0, 0, spare)) if spare else inputs
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")[: len(inputs)]
