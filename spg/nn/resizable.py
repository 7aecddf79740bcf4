"""Layers that `--init` can grow without changing what a model predicts."""

from torch import Tensor, nn

from spg.core.growth import Origins
from spg.nn.products import Linear


class ResizableTable(nn.Embedding):
    """Row 0 stands for the unknown. New items go at the end, and start as copies of it."""

    def resized(self, old: nn.Embedding, origins: Origins | None) -> dict[str, Tensor]:
        rows = [row if row < len(old.weight) else 0 for row in range(len(self.weight))]
        return {"weight": old.weight[rows]}


class ResizableOutput(Linear):
    """Logits whose first rows are those of the fixed actions."""

    def resized(self, old: nn.Linear, origins: Origins) -> dict[str, Tensor]:
        return origins.output_layer(old, "")


def carry_over(new: nn.Module, old: nn.Module, origins: Origins | None = None) -> None:
    """Give a grown network the old one's weights. It serves as `inherit_weights`.

    A layer that grows has `resized`, which gives those of its weights that differ from the old.
    """
    state = old.state_dict()
    for name, layer in new.named_modules():
        if resized := getattr(layer, "resized", None):
            for key, weights in resized(old.get_submodule(name), origins).items():
                state[f"{name}.{key}".lstrip(".")] = weights
    new.load_state_dict({key: state[key] for key in new.state_dict().keys() & state.keys()})
