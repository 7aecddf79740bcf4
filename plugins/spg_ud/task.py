"""The task `ud.pipeline`: a parser, with taggers on its encoder and a segmenter before it."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal

from attrs import frozen

from spg import Companion, Example, OracleKind, Sentence, SpgError, Tally, setting
from spg.data import ConllColumn
from spg_dep import ArcEagerTask, ArcStandardTask, DependencyTask, DependencyTree, SwapTask
from spg_seq import TagFormat
from spg_ud.files import COLUMNS, PipelineFormat, TaggedTree
from spg_ud.grafts import Grafts
from spg_ud.sample import treebank_sample
from spg_ud.scores import SharedTaskScores

_PARSERS = {"arc_standard": ArcStandardTask, "arc_eager": ArcEagerTask, "swap": SwapTask}


@frozen
class PipelineOptions:
    parser: Literal["arc_standard", "arc_eager", "swap"] = setting(
        "arc_standard", "the transition system; only swap builds crossing arcs", fixed=True
    )
    features: Literal["few", "chen-manning"] = setting(
        "few", "four words and eight arc labels, or Chen & Manning's 18 and 12", fixed=True
    )
    window: int = setting(
        0, "words that a tagger sees on each side of the next", minimum=0, maximum=10, fixed=True
    )
    grafts: float = setting(
        0.0, "the share of subtrees that an epoch replaces with like ones", minimum=0, maximum=1
    )
    # A parser's other options are not offered.
    roots, punctuation, reward_subtypes = "one", True, True


class PipelineTask(DependencyTask):
    name = "ud.pipeline"
    summary = "raw text to CoNLL-U: sentences, tokens, lemmas, tags, features and trees"
    oracle_kind = OracleKind.EXACT
    segmenter = "seq.segment"
    Options = PipelineOptions  # type: ignore[assignment]
    options: Any

    def __init__(self, options: PipelineOptions | None = None) -> None:
        super().__init__(options)
        parser = _PARSERS[self.options.parser]
        self.system, self.expert = parser.system, parser.expert  # type: ignore[misc]
        self.oracle_kind = parser.oracle_kind  # type: ignore[misc]

    @classmethod
    def defaults(cls, encoder: str, algo: str) -> Mapping[str, Any]:
        if encoder == "chen-manning":  # It has no context, and by default no characters.
            words = {"use_tags": False, "window": 2, "spelling_width": 64}
            return {**super().defaults(encoder, algo), **words}
        if encoder == "bilstm":  # Where words inflect, many are new and only their spelling tells.
            sizes = {"min_count": 2, "spelling_width": 256, "layers": 3}
            steps = {"optimizer": "soap", "weight_decay": 0.2, "pretrain_learning_rate": 5e-3}
            batches = {"pretrain_batch_words": 1024, "epoch_updates": 60}
            return {**sizes, **steps, **batches, "pretrain_epochs": 28, "grafts": 0.2}
        return {}

    @classmethod
    def preset(cls, name: str, encoder: str) -> Mapping[str, Any]:
        usual = super().preset(name, encoder)
        if (name, encoder) != ("fast", "bilstm"):
            return usual
        sizes = {"layers": 2, "lstm_width": 80, "hidden": 96, "spelling_width": 96}
        # So small a network needs little restraint, and gains from many updates.
        steps = {"optimizer": "adamw", "weight_decay": 0.01, "grafts": 0.1}
        batches = {"pretrain_batch_words": 512, "epoch_updates": 100, "pretrain_epochs": 24}
        return {**usual, **sizes, **steps, **batches}

    def companions(self) -> Mapping[str, Companion]:
        return {
            name: Companion(
                "seq.lemma" if name == "lemma" else "seq.tag",
                partial(_answers, column),
                {"column": name, "window": self.options.window},
                TagFormat(column).given,
            )
            for name, column in COLUMNS.items()
        }

    def format(self) -> PipelineFormat:
        return PipelineFormat()

    def metric(self) -> SharedTaskScores:  # type: ignore[override]
        return SharedTaskScores()

    def select(self, examples: Sequence[Example], tally: Tally) -> Sequence[Example]:
        if all(max(example.gold.heads) < 0 for example in examples):
            raise SpgError("the training data has no HEAD; for tags alone, train seq.tag")
        return super().select(examples, tally)

    def augmenter(self, examples: Sequence[Example]) -> Grafts | None:
        return Grafts(examples, self.options.grafts) if self.options.grafts else None

    def present(self, output: DependencyTree, sentence: Sentence) -> TaggedTree:
        return TaggedTree(output.heads, output.labels, *map(sentence.fields.get, COLUMNS))

    def attributes(self, example: Example, output: Any) -> Mapping[str, Sequence[Any]]:
        predicted = {
            name: cells for name, cells in example.sentence.fields.items() if name in COLUMNS
        }
        return {**super().attributes(example, output), **predicted}

    def sample(self) -> Sequence[Example]:
        return treebank_sample()

    def tiny_examples(self) -> Sequence[Example]:
        return ()  # The parser's have no other columns.


def _answers(column: ConllColumn, example: Example) -> tuple[str | None, ...]:
    """A sentence without tags does not say that its words have no features."""
    tags = TagFormat(column)
    is_silent = column == ConllColumn.FEATS and not example.source.optional_column(ConllColumn.UPOS)
    return tags.given(example) if is_silent else tags.gold(example.source)
