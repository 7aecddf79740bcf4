"""The feed-forward policy over fixed actions, which the other feed-forward policies extend."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from spg.core.policy import Likeliest, Policy, TokenVectors, Visits
from spg.core.settings import PolicyOptions
from spg.nn.history import History
from spg.nn.resizable import ResizableOutput, carry_over
from spg.nn.slots import SlotEncoding, SlotLayer
from spg.nn.table import Table


class SlotPolicy(Policy[Any]):
    """A `SlotLayer`, perhaps a history, and a logit for each of a fixed set of actions."""

    inherit_weights = carry_over

    def __init__(
        self,
        token_width: int,
        token_slots: int,
        symbols: Sequence[int],
        actions: int,
        options: PolicyOptions,
    ) -> None:
        super().__init__()
        self.actions = actions
        self.slots = SlotLayer(token_width, token_slots, symbols, options)
        self._history = History(token_width, actions, options.hidden) if options.history else None
        self._add_scorers(token_width, options)

    def _add_scorers(self, token_width: int, options: PolicyOptions) -> None:
        self.output = ResizableOutput(options.hidden, self.actions)

    def encode(self, tokens: TokenVectors) -> SlotEncoding:
        encoding = self.slots.encode(tokens)
        encoding.history = self._history.encode(tokens) if self._history else None
        return encoding

    def memory(self, encoding: SlotEncoding) -> Table | None:
        return self._history.memory() if self._history else None

    def score(self, encoding: Any, visits: Visits, memory: Table | None) -> Tensor:
        example, seen = visits.example[visits.undecided], visits.observation[visits.undecided]
        if (recalled := self._recalled(encoding, visits, memory)) is None:
            return self.slots.logits(encoding, example, seen, self.output)
        return self.output(self.slots(encoding, example, seen, recalled))

    def likeliest(self, encoding: SlotEncoding) -> Likeliest | None:
        is_plain = type(self).score is SlotPolicy.score and not self._history
        return self.slots.likeliest(encoding, self.output) if is_plain else None

    def state_vectors(self, encoding: SlotEncoding, visits: Visits) -> Tensor:
        seen = visits.observation[visits.undecided, : self.slots.columns]
        return self.slots(encoding, visits.example[visits.undecided], seen)

    def _recalled(self, encoding: SlotEncoding, visits: Visits, memory: Any) -> Tensor | None:
        """[undecided, hidden]. It must see every node, even in a step with no choice."""
        if not self._history:
            return None
        return self._history(encoding.history, encoding.index, visits, memory)
