"""A task bundles an MDP, a policy, a reward and perhaps an oracle with a file format."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from spg.core.example import Example
from spg.core.extras import Corpora, Display, Growth, Inputs, Shape
from spg.core.format import Format, Line
from spg.core.mdp import MDP
from spg.core.oracle import Oracle, OracleKind
from spg.core.reward import Metric, Reward
from spg.core.settings import NoOptions, PolicyOptions

if TYPE_CHECKING:
    from spg.core.policy import Policy


class Task(Inputs, Corpora, Display, Growth, Shape, ABC):
    """Builds the parts that training and prediction need. It holds nothing but its options.

    What it learns from a corpus goes into the inventory, which is stored with the model. The MDP is
    built from that, and the policy, the reward and the oracle from the MDP. A name and the six
    abstract methods define a task. All that it inherits is optional.
    """

    name: ClassVar[str]
    summary: ClassVar[str] = ""
    oracle_kind: ClassVar[OracleKind] = OracleKind.NONE
    Options: ClassVar[type] = NoOptions
    """An attrs class of `setting` fields. `self.options` holds the user's values."""

    def __init__(self, options: Any = None) -> None:
        self.options = self.Options() if options is None else options

    @classmethod
    def defaults(cls, encoder: str, algo: str) -> Mapping[str, Any]:
        """Settings that suit this task. Those that the run does not have are ignored."""
        return {}

    @abstractmethod
    def format(self) -> Format: ...

    @abstractmethod
    def metric(self) -> Metric: ...

    @abstractmethod
    def inventory(self, examples: Sequence[Example]) -> dict[str, Any]:
        """What the MDP learns from the training data, such as labels and caps, as JSON."""

    @abstractmethod
    def mdp(self, inventory: Mapping[str, Any]) -> MDP: ...

    @abstractmethod
    def policy(self, mdp: Any, token_width: int, options: PolicyOptions) -> Policy: ...

    @abstractmethod
    def reward(self, mdp: Any) -> Reward: ...

    def oracle(self, mdp: Any) -> Oracle | None:
        """An oracle of the kind that `oracle_kind` declares."""
        return None


class Segmenter(Task):
    """A task that cuts raw text into the sentences of other tasks.

    Its format writes such a sentence as it is when the output is None.
    """

    @abstractmethod
    def pieces(self, path: str, lines: Iterable[Line]) -> Iterator[Example]:
        """Stream a text as this task's own inputs. A long line comes in parts of one number."""

    @abstractmethod
    def sentences(
        self, pieces: Iterable[tuple[Example, Any]], numbers: Iterator[int]
    ) -> Iterator[Example]:
        """Turn pieces and their outputs into numbered sentences, with `ConllRows` as sources."""

    @abstractmethod
    def text(self, sentences: Iterable[Example]) -> Iterator[Line]:
        """The raw text of sentences from a CoNLL-U file."""
