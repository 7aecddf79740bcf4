"""When a layer may leave torch's operations for one of spg's own kernels."""

import torch
from torch import Tensor, nn


def predicts_on_cpu(layer: nn.Module, inputs: Tensor) -> bool:
    """Whether a float32 kernel without gradients can stand in for the layer."""
    learns = layer.training or torch.is_grad_enabled() or torch.is_autocast_enabled("cpu")
    return not learns and inputs.is_cpu and inputs.dtype == torch.float32
