"""The task `sem.relations`."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import chain, compress
from pathlib import Path
from typing import Any, Literal

from attrs import frozen

import spg
from spg import Example, Part, Sentence, SpgError, setting
from spg.data import Vocabulary, read_examples
from spg.readers.annotations import Tokeniser, fitted_to_text, tokeniser_of
from spg_sem.relations.files import ENTITIES, Graph, RelationFormat, in_order
from spg_sem.relations.mdp import TOKEN_SLOTS, Extractor
from spg_sem.relations.oracle import RelationOracle
from spg_sem.relations.sample import sample_corpus
from spg_sem.relations.scores import RelationScores


@frozen
class RelationOptions:
    entities: Literal["predicted", "given"] = setting(
        "predicted", "find the entities, or take them from the input or from an earlier model"
    )
    symmetric: str = setting("", "labels without a direction, as in Compare,Married", fixed=True)
    reach: int = setting(24, "how many entities apart a link's ends may be", minimum=1, fixed=True)
    raw_text: bool | None = setting(None, "cut raw text; by default, if training had offsets")
    passage_words: int | None = setting(None, "the fewest words in a piece of it", minimum=1)


class RelationsTask(spg.Task):
    name = "sem.relations"
    summary = "entities, nested ones too, and the labelled links between them"
    real_data = "--data FOLDER, with train and dev files in SpERT's, DyGIE's or brat's layout"
    oracle_kind = spg.OracleKind.DYNAMIC
    span_group = ENTITIES
    Options = RelationOptions
    sample = staticmethod(sample_corpus)

    def __init__(self, options: RelationOptions | None = None) -> None:
        super().__init__(options)
        self.input_fields = {ENTITIES: "spans"} if self.options.entities == "given" else {}
        self._symmetric = {label.strip() for label in self.options.symmetric.split(",")} - {""}

    @classmethod
    def defaults(cls, encoder: str, algo: str) -> Mapping[str, Any]:
        if encoder != "bilstm":  # By default, chen-manning has no characters.
            return {"use_tags": False, "spelling_width": 64}
        sizes = {"layers": 1, "lstm_width": 128, "word_width": 64, "spelling_width": 256}
        # Corpora of relations are small, and most names in new text are new.
        noise = {"dropout": 0.4, "word_dropout": 0.5, "weight_decay": 0.3, "hidden": 128}
        steps = {"optimizer": "soap", "pretrain_epochs": 20, "pretrain_learning_rate": 5e-3}
        return sizes | noise | steps

    def format(self) -> RelationFormat:
        return RelationFormat(bool(self.input_fields), self._symmetric)

    def fit_options(self, files: Sequence[Path], reading: spg.ReadOptions) -> RelationOptions:
        return fitted_to_text(self.options, read_examples(files[0], self.format(), reading))

    def tokeniser(self) -> Tokeniser | None:
        return tokeniser_of(self.options)

    def select(self, examples: Sequence[Example], tally: spg.Tally) -> Sequence[Example]:
        mdp = Extractor(self.inventory(examples), self._symmetric, self.options.reach)
        lost = list(map(RelationOracle(mdp).lost, examples))
        links = [sum(bool(p.anchor) for p in chain(*g)) for g in (lost, (e.gold for e in examples))]
        what = "have a link beyond --reach or not between two entities, two types for a span, or "
        what += "an entity that ends inside a word; that leaves out {:,} of {:,} links"
        for example in compress(examples, lost):
            tally.add(what.format(*links), example.location)
        return examples

    def inventory(self, examples: Sequence[Example]) -> dict[str, Any]:
        """Its limits are the data's: of entities over a word, of their words, of a pair's links."""
        parts = [(n, part) for n, example in enumerate(examples) for part in example.gold]
        spans = {(n, *p[1:3]) for n, p in parts if not p.anchor and not self.input_fields}
        return {
            "types": Vocabulary.ranked(part.label for _, part in parts if not part.anchor),
            "labels": Vocabulary.ranked(part.label for _, part in parts if part.anchor),
            "depth": _most((n, word) for n, start, end in spans for word in range(start, end)),
            "longest": max((end - start for _, start, end in spans), default=0),
            "most": _most((n, frozenset([p[1:3], p.anchor])) for n, p in parts if p.anchor),
        }

    def mdp(self, inventory: Mapping[str, Any]) -> Extractor:
        if not (inventory["types"] and inventory["labels"]):
            raise SpgError("the data needs entities and relations; for entities alone, use seq.ner")
        if unknown := self._symmetric - set(inventory["labels"]):
            raise SpgError(f"--symmetric names {min(unknown)!r}, which is no label of a relation")
        return Extractor(inventory, self._symmetric, self.options.reach)

    def policy(self, mdp: Extractor, token_width: int, options: spg.PolicyOptions) -> "spg.Policy":
        from spg_sem.relations.policy import RelationPolicy

        return RelationPolicy(token_width, TOKEN_SLOTS, mdp.symbols, len(mdp.names), options)

    def metric(self) -> RelationScores:
        return RelationScores()

    def reward(self, mdp: Extractor) -> spg.F1Reward:
        return spg.F1Reward(mdp, RelationScores())

    def oracle(self, mdp: Extractor) -> RelationOracle:
        return RelationOracle(mdp)

    def assemble(self, sentence: Sentence, parts: Set[Part]) -> Graph | None:
        return in_order(parts) or None


def _most(items: Iterable[Any]) -> int:
    return max(Counter(items).values(), default=0)
