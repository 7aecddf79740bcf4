"""A task bundles an MDP, a policy, a reward and perhaps an oracle with a file format."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from attrs import field, frozen

from spg.core.errors import SpgError
from spg.core.example import Example, Sentence
from spg.core.format import Format, Line, ReadOptions
from spg.core.growth import merged
from spg.core.mdp import MDP
from spg.core.oracle import Oracle, OracleKind
from spg.core.reward import Metric, Reward
from spg.core.settings import NoOptions, PolicyOptions
from spg.core.tally import Tally

if TYPE_CHECKING:
    from PIL.Image import Image

    from spg.core.policy import Policy


@frozen
class Splits:
    """The files of a corpus. With no dev files, part of train is held out."""

    train: Sequence[Path]
    dev: Sequence[Path] = ()


@frozen
class Companion:
    """A task, by name and options, that shares another's encoder and is trained with it.

    `gold` finds its answer in the other's example, with None for each word that lacks one. `given`
    does so in an input, for `--keep`.
    """

    task: str
    gold: Callable[[Example], Any]
    options: Mapping[str, Any] = field(factory=dict)
    given: Callable[[Example], Any] | None = None


class Task(ABC):
    """Builds the parts that training and prediction need. It holds nothing but its options.

    What it learns from a corpus goes into the inventory, which is stored with the model. The MDP is
    built from that, and the policy, the reward and the oracle from the MDP.
    """

    name: ClassVar[str]
    summary: ClassVar[str] = ""
    oracle_kind: ClassVar[OracleKind] = OracleKind.NONE
    Options: ClassVar[type] = NoOptions
    """An attrs class of `setting` fields. `self.options` holds the user's values."""
    real_data: ClassVar[str] = "--data FOLDER"
    """How to train on real data. A run on the sample corpus shows it."""
    input_fields: Mapping[str, Literal["word", "example"]] = {}
    """The `Sentence.fields` that the encoder embeds. A word's value is a string, and an example's a
    string or several. The MDP may read other fields too."""

    reads_strings: ClassVar[bool] = False
    """Whether `python_input` cuts a string into symbols. A call then gives it each line."""
    open_actions: ClassVar[bool] = False
    """Whether two corpora of one scheme may each give actions that the other lacks."""
    segmenter: ClassVar[str | None] = None
    """The name of a `Segmenter` that is trained on the same files, for the model to take text."""

    def __init__(self, options: Any = None) -> None:
        self.options = self.Options() if options is None else options
        for name, kind in self.input_fields.items():
            if kind not in ("word", "example"):
                raise SpgError(f'the field "{name}" must be "word" or "example", not {kind!r}')

    @classmethod
    def defaults(cls, encoder: str, algo: str) -> Mapping[str, Any]:
        """Settings that suit this task. Those that the run does not have are ignored."""
        return {}

    def fit_options(self, files: Sequence[Path], reading: ReadOptions) -> Any:
        """A new model's options, with whatever the training files decide, such as how to split."""
        return self.options

    @abstractmethod
    def format(self) -> Format: ...

    @abstractmethod
    def metric(self) -> Metric: ...

    def select(self, examples: Sequence[Example], tally: Tally) -> Sequence[Example]:
        """The examples to train on. Add to `tally` whatever is skipped or will be altered."""
        return examples

    @abstractmethod
    def inventory(self, examples: Sequence[Example]) -> dict[str, Any]:
        """What the MDP learns from the training data, such as labels and caps, as JSON."""

    def grow_inventory(
        self, inventory: Mapping[str, Any], found: Mapping[str, Any]
    ) -> dict[str, Any]:
        """For `--init`: a model's inventory, grown to cover the one that was found in new data."""
        return merged(inventory, found)

    @abstractmethod
    def mdp(self, inventory: Mapping[str, Any]) -> MDP: ...

    @abstractmethod
    def policy(self, mdp: Any, token_width: int, options: PolicyOptions) -> Policy: ...

    @abstractmethod
    def reward(self, mdp: Any) -> Reward: ...

    def oracle(self, mdp: Any) -> Oracle | None:
        """An oracle of the kind that `oracle_kind` declares."""
        return None

    def companions(self) -> Mapping[str, Companion]:
        """Other tasks on the same encoder. One whose `select` keeps no example is left out.

        In prediction, each one's output becomes the sentence's field of that name, for the format,
        the metric and `present`. One named "tags" also fills an input's missing tags, and
        is left out if the encoder reads tags.
        """
        return {}

    def spell(self, sentence: Sentence) -> Sentence:
        """The sentence as the encoder is shown it, for instance without a format's escapes."""
        return sentence

    def python_input(self, item: Any) -> Any:
        """Turn an item that `Model.predict` was given into a `Sentence` or a list of words."""
        return item

    def present(self, output: Any, sentence: Sentence) -> Any:
        """An output as Python callers and reward functions get it, if that is a richer type."""
        return output

    def attributes(self, example: Example, output: Any) -> Mapping[str, Sequence[Any]]:
        """What an output says about each word, by the names of the attributes of `spg.Word`."""
        return {}

    def sample(self) -> Sequence[Example]:
        """A small synthetic corpus, the same on every call, for a run that is given no data."""
        return ()

    def tiny_examples(self) -> Sequence[Example]:
        """Examples with few words and labels, on which `spg check` can search exhaustively.

        If there are none, it takes the shortest of the corpus.
        """
        return ()

    def fetch(self, name: str) -> Splits | None:
        """Find or download the corpus that `--data NAME` means. None if the name is unknown."""
        return None

    def draw(self, example: Example, output: Any) -> Image | None:
        """A picture of an output with its errors marked."""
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
