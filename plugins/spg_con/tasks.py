"""The four tasks. What needs numba, torch or nltk is imported on use, to keep scoring quick."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from attrs import frozen

from spg import Companion, Example, OracleKind, Sentence, Splits, Task, setting
from spg_con.evalb import BracketF1, inlined, rules_of
from spg_con.penn import PennFormat
from spg_con.pictures import draw_tree
from spg_con.trees import NO_TAG, Brackets, chains, has_root, plainly_spelled, to_nltk

if TYPE_CHECKING:
    import nltk
    from PIL.Image import Image

    from spg import MDP, Oracle, Policy, PolicyOptions, Reward
    from spg_con.policies.fenceposts import Fenceposts


@frozen
class TreeOptions:
    evalb: str = setting(
        "collins", "the scoring rules: collins, spmrl or an EVALB .prm file", converter=inlined
    )
    wrapper: str | None = setting(
        None, "the outer wrapper's label, if it is not TOP, ROOT, VROOT, S1 or empty"
    )
    boundaries: Literal["halves", "whole"] = setting(
        "whole", "how much of its two neighbours' vectors describes a span's end", fixed=True
    )
    function_tags: bool = setting(
        False, "keep function tags, as in NP-SBJ: predict them, and score them apart", fixed=True
    )


@frozen
class StackOptions(TreeOptions):
    stack_width: int = setting(
        64, "units in the stack, buffer and composition LSTMs", minimum=2, maximum=4096, fixed=True
    )


class _TreeTask(Task):
    Options: ClassVar[type] = TreeOptions
    oracle_kind = OracleKind.EXACT
    real_data = "--data craft"

    @classmethod
    def defaults(cls, encoder: str, algo: str) -> Mapping[str, Any]:
        if encoder != "bilstm":
            return {}
        sizes = {"lstm_width": 128, "spelling_width": 64, "tag_width": 32}
        return sizes | {"boundaries": "halves", "batch_words": 768}

    def format(self) -> PennFormat:
        return PennFormat(self.options.wrapper, self.options.function_tags)

    def metric(self) -> BracketF1:
        return BracketF1(rules_of(self.options.evalb), self.options.function_tags)

    def reward(self, mdp: Any) -> Reward:
        from spg_con.reward import F1Reward

        return F1Reward(mdp, rules_of(self.options.evalb))

    def companions(self) -> Mapping[str, Companion]:
        return {"tags": Companion("seq.tag", _tags)}

    def attributes(self, example: Example, output: Brackets) -> Mapping[str, Sequence[Any]]:
        return {"xpos": tags} if (tags := example.sentence.tags) else {}

    def spell(self, sentence: Sentence) -> Sentence:
        return plainly_spelled(sentence)

    def present(self, output: Brackets, sentence: Sentence) -> nltk.Tree:
        return to_nltk(output, sentence)

    def sample(self) -> Sequence[Example]:
        from spg_con.sample import sample_corpus

        return sample_corpus(function_tags=self.options.function_tags)

    def fetch(self, name: str) -> Splits | None:
        from spg_con.corpora import fetch

        return fetch(name)

    def draw(self, example: Example, output: Brackets) -> Image | None:
        return draw_tree(example, output, rules_of(self.options.evalb))

    def _fenceposts(self, token_width: int) -> Fenceposts:
        from spg_con.policies.fenceposts import Fenceposts

        return Fenceposts(token_width, whole=self.options.boundaries == "whole")


def _tags(example: Example) -> tuple[str | None, ...]:
    tags = example.sentence.tags or [NO_TAG] * len(example.sentence)
    return tuple(None if tag == NO_TAG else tag for tag in tags)


def _any_rootless(examples: Sequence[Example]) -> bool:
    return not all(has_root(example.gold, len(example.sentence)) for example in examples)


class _ChainTask(_TreeTask):
    def inventory(self, examples: Sequence[Example]) -> dict[str, Any]:
        counts = Counter(chain for example in examples for chain in chains(example.gold).values())
        ranked = sorted(counts, key=lambda chain: (-counts[chain], chain))
        return {"chains": list(map(list, ranked)), "rootless": _any_rootless(examples)}

    def tiny_examples(self) -> Sequence[Example]:
        from spg_con.sample import tiny_examples

        return tiny_examples(three_words=True, function_tags=self.options.function_tags)


class SpanTask(_ChainTask):
    name = "con.span"
    summary = "constituency parsing by shifting, combining and labelling spans (Cross & Huang)"

    def mdp(self, inventory: Mapping[str, Any]) -> MDP:
        from spg_con.systems.span import SpanMDP

        return SpanMDP(inventory)

    def oracle(self, mdp: Any) -> Oracle:
        from spg_con.systems.span import SpanOracle

        return SpanOracle(mdp)

    def policy(self, mdp: Any, token_width: int, options: PolicyOptions) -> Policy:
        from spg_con.policies.spans import SpanPolicy

        return SpanPolicy(self._fenceposts(token_width), len(mdp.symbols), options)


class TopDownTask(_ChainTask):
    name = "con.top_down"
    summary = "constituency parsing by labelling and splitting spans (Stern et al.)"

    def mdp(self, inventory: Mapping[str, Any]) -> MDP:
        from spg_con.systems.top_down import TopDownMDP

        return TopDownMDP(inventory)

    def oracle(self, mdp: Any) -> Oracle:
        from spg_con.systems.top_down import TopDownOracle

        return TopDownOracle(mdp)

    def policy(self, mdp: Any, token_width: int, options: PolicyOptions) -> Policy:
        from spg_con.policies.spans import TopDownPolicy

        return TopDownPolicy(self._fenceposts(token_width), len(mdp.symbols), options)


class _StackTask(_TreeTask):
    Options = StackOptions

    @classmethod
    def defaults(cls, encoder: str, algo: str) -> Mapping[str, Any]:
        return {**super().defaults(encoder, algo), "epochs": 4}

    def _inventory(self, examples: Sequence[Example], system: Any) -> dict[str, Any]:
        return {
            "labels": sorted({label for example in examples for label, _, _ in example.gold}),
            "cap": max(system.cap_for(example.gold) for example in examples),
            "rootless": _any_rootless(examples),
        }

    def tiny_examples(self) -> Sequence[Example]:
        from spg_con.sample import tiny_examples

        return tiny_examples(three_words=False, function_tags=self.options.function_tags)

    def policy(self, mdp: Any, token_width: int, options: PolicyOptions) -> Policy:
        from spg_con.policies.stack_lstm import StackLstmPolicy

        return StackLstmPolicy(
            mdp, self._fenceposts(token_width), self.options.stack_width, options
        )


class RnngTask(_StackTask):
    name = "con.rnng"
    summary = "top-down constituency parsing with a stack LSTM (Dyer et al.'s discriminative RNNG)"
    oracle_kind = OracleKind.DYNAMIC

    @classmethod
    def defaults(cls, encoder: str, algo: str) -> Mapping[str, Any]:
        shared = super().defaults(encoder, algo)
        if algo == "dynamic-oracle":
            # The oracle is approximate, and its advice on sampled paths alone harms the model.
            shared = {**shared, "gold": True, "samples": 2, "margin": True}
        if encoder != "bilstm":
            return shared
        # A phrase is opened before any of its words is read, which asks more of the encoder.
        return {**shared, "lstm_width": 192, "pretrain_epochs": 22, "weight_decay": 0.05}

    def inventory(self, examples: Sequence[Example]) -> dict[str, Any]:
        from spg_con.systems.rnng import RnngMDP

        return self._inventory(examples, RnngMDP)

    def mdp(self, inventory: Mapping[str, Any]) -> MDP:
        from spg_con.systems.rnng import RnngMDP

        return RnngMDP(inventory)

    def oracle(self, mdp: Any) -> Oracle:
        from spg_con.systems.rnng import RnngOracle

        return RnngOracle(mdp)


class InOrderTask(_StackTask):
    name = "con.in_order"
    summary = "in-order constituency parsing with a stack LSTM (Liu & Zhang)"

    def inventory(self, examples: Sequence[Example]) -> dict[str, Any]:
        from spg_con.systems.in_order import InOrderMDP

        return self._inventory(examples, InOrderMDP)

    def mdp(self, inventory: Mapping[str, Any]) -> MDP:
        from spg_con.systems.in_order import InOrderMDP

        return InOrderMDP(inventory)

    def oracle(self, mdp: Any) -> Oracle:
        from spg_con.systems.in_order_oracle import InOrderOracle

        return InOrderOracle(mdp)
