"""The feed-forward policy over fixed actions, and what the others share with it."""

from collections.abc import Sequence
from typing import Any, Self

from torch import Tensor, nn

from spg.core.growth import Origins
from spg.core.policy import Encoding, Policy, TokenVectors, Visits
from spg.core.settings import PolicyOptions
from spg.nn.history import History
from spg.nn.slots import SlotEncoding, SlotLayer
from spg.nn.table import Table


class SlotBasedPolicy(Policy[Encoding]):
    """What the feed-forward policies share: a `SlotLayer` for the state, and perhaps a history.

    A subclass has an `output` layer whose first rows are those of the fixed actions.
    """

    output: nn.Linear

    def __init__(
        self,
        token_width: int,
        token_slots: int,
        symbols: Sequence[int],
        actions: int,
        options: PolicyOptions,
    ) -> None:
        super().__init__()
        self.slots = SlotLayer(token_width, token_slots, symbols, options)
        self._history = History(token_width, actions, options.hidden) if options.history else None

    def memory(self, encoding: Encoding) -> Table | None:
        return self._history.memory() if self._history else None

    def inherit_weights(self, old: Self, origins: Origins) -> None:
        state = {key: value for key, value in old.state_dict().items() if ".symbols." not in key}
        for name, layer in self.named_children():
            if isinstance(layer, SlotLayer):
                state |= layer.inherited(getattr(old, name), name)
            elif isinstance(layer, History):
                state |= layer.inherited(getattr(old, name), origins, name)
        self.load_state_dict(state | origins.output_layer(old.output, "output"))

    def _encode_slots(self, tokens: TokenVectors) -> SlotEncoding:
        encoding = self.slots.encode(tokens)
        encoding.history = self._history.encode(tokens) if self._history else None
        return encoding

    def _recalled(self, encoding: SlotEncoding, visits: Visits, memory: Any) -> Tensor | None:
        """[undecided, hidden]. It must see every node, even in a step with no choice."""
        if not self._history:
            return None
        return self._history(encoding.history, encoding.index, visits, memory)


class SlotPolicy(SlotBasedPolicy[SlotEncoding]):
    """A `SlotLayer` and a logit for each of a fixed set of actions."""

    def __init__(
        self,
        token_width: int,
        token_slots: int,
        symbols: Sequence[int],
        actions: int,
        options: PolicyOptions,
    ) -> None:
        super().__init__(token_width, token_slots, symbols, actions, options)
        self.output = nn.Linear(options.hidden, actions)

    def encode(self, tokens: TokenVectors) -> SlotEncoding:
        return self._encode_slots(tokens)

    def score(self, encoding: SlotEncoding, visits: Visits, memory: Table | None) -> Tensor:
        example, seen = visits.example[visits.undecided], visits.observation[visits.undecided]
        if (recalled := self._recalled(encoding, visits, memory)) is None:
            return self.slots.logits(encoding, example, seen, self.output)
        return self.output(self.slots(encoding, example, seen, recalled))

    def state_vectors(self, encoding: SlotEncoding, visits: Visits) -> Tensor:
        rows = visits.undecided
        return self.slots(encoding, visits.example[rows], visits.observation[rows])
