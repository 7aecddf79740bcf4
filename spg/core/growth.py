"""Growing a trained model to cover the labels and words of new data."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from attrs import frozen

if TYPE_CHECKING:
    from torch import nn

_HANDICAP = 2.0
"""In logits. It is small, so that a new action is soon learned."""


@frozen
class Origins:
    """For each fixed action of a grown MDP, the old action whose weights it starts from.

    A new action copies an old one that is legal wherever it is, with a lower bias. The old one thus
    always wins, until training says otherwise.
    """

    actions: list[int]
    is_new: list[bool]

    @classmethod
    def by_name(
        cls, new: Sequence[Hashable], old: Sequence[Hashable], stand_in: Callable[[Any], int]
    ) -> Self:
        """`stand_in` gives the number of the old action for the name of a new one."""
        known = {name: number for number, name in enumerate(old)}
        actions = [known[name] if name in known else stand_in(name) for name in new]
        return cls(actions, [name not in known for name in new])

    def output_layer(self, old: nn.Linear, name: str) -> dict[str, Any]:
        """The state of a layer of logits. Rows after those of the fixed actions stay the last."""
        rest = range(self.is_new.count(False), old.out_features)
        bias = old.bias[[*self.actions, *rest]].detach()
        bias[: len(self.actions)] -= _HANDICAP * bias.new_tensor(self.is_new)
        return {f"{name}.weight": old.weight[[*self.actions, *rest]], f"{name}.bias": bias}


def merged(old: Any, new: Any) -> Any:
    """Lists gain the items that they lack at their end, and limits and switches take the larger."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: merged(old.get(key, item), item) for key, item in new.items()}
    if isinstance(old, list) and isinstance(new, list):
        known = set(map(repr, old))
        return old + [item for item in new if repr(item) not in known]
    return max(old, new) if isinstance(old, int) and isinstance(new, int) else old


def additions(old: Mapping[str, Any], grown: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The names that each list or table of an inventory has gained."""
    gained = {
        key: [item for item in list(items)[len(old.get(key, ())) :] if type(item) is not float]
        for key, items in grown.items()
        if isinstance(items, list | dict)
    }
    return {key: items for key, items in gained.items() if items}
