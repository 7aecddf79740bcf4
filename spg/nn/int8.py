"""A network's large matrix products in 8-bit integers, by ONNX Runtime. It needs the extra `int8`.

Only the products change, so each network is still defined once, and its weights stay float32.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from spg.core.errors import SpgError
from spg.nn.bilstm import BiLSTM

_MIN_WEIGHTS = 16_000
"""A smaller product gains less than a call to the runtime costs."""
_LARGEST = 63
"""Without VNNI, x86 adds two products in 16 bits, which a larger weight could overflow."""


def quantise(network: nn.Module) -> None:
    """For prediction on the CPU. The network cannot be trained afterwards."""
    for layer in network.modules():
        if type(layer) is nn.Linear and layer.weight.numel() >= _MIN_WEIGHTS:
            layer.forward = int8_product(layer.weight, layer.bias)  # type: ignore[method-assign,assignment]
        elif isinstance(layer, BiLSTM) and layer.forwards[0].weight_hh_l0.numel() >= _MIN_WEIGHTS:  # type: ignore[operator]
            layer.fix_products(int8_product)


def int8_product(weight: Tensor, bias: Tensor | None) -> Callable[[Tensor], Tensor]:
    """`linear` with these weights. Each output has its own scale, and each call's input one."""
    try:
        import onnxruntime
        from onnx import TensorProto, helper, numpy_helper
    except ImportError:
        raise SpgError(
            "--precision int8 needs ONNX Runtime; pip install onnxruntime onnx"
        ) from None

    matrix = weight.detach().numpy().T
    scales = np.abs(matrix).max(axis=0).clip(min=1e-12) / np.float32(_LARGEST)
    constants = {"weight": np.round(matrix / scales).astype(np.int8), "scales": scales}
    constants["bias"] = np.zeros_like(scales) if bias is None else bias.detach().numpy()
    inputs = ["x", "weight", "scales", "", "bias"]
    graph = helper.make_graph(
        [helper.make_node("DynamicQuantizeMatMul", inputs, ["y"], domain="com.microsoft")],
        "linear",
        *([helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in "xy"),
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, ir_version=8, opset_imports=versions)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.enable_cpu_mem_arena = False  # Or each product would keep its largest result.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )

    def product(x: Tensor) -> Tensor:
        if not x.numel():
            return x.new_zeros(*x.shape[:-1], len(scales))
        return torch.from_numpy(session.run(None, {"x": x.contiguous().numpy()})[0])

    return product
