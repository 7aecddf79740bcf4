"""The four tasks. What needs numba, torch or nltk is imported on use, to keep scoring quick."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from attrs import frozen

from spg import Companion, Example, OracleKind, Part, Sentence, Task, setting
from spg_con.corpora import fetch
from spg_con.evalb import BracketF1, inlined, rules_of
from spg_con.partial import LooseBrackets, assembled
from spg_con.penn import PennFormat
from spg_con.pictures import draw_tree
from spg_con.sample import sample_corpus, tiny_examples
from spg_con.trees import NO_TAG, Brackets, has_root, plainly_spelled, to_nltk

if TYPE_CHECKING:
    from PIL.Image import Image

    from spg import MDP, Oracle, Policy, PolicyOptions, Reward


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
    span_group = "phrases"
    tiny_words = 3
    fetch = staticmethod(fetch)
    spell = staticmethod(plainly_spelled)
    # The classes of the MDP, the oracle and the policy, as module:name.
    system: ClassVar[str]
    expert: ClassVar[str]
    network: ClassVar[str]
    branch_epoch: ClassVar[int] = 9
    """Policy gradient starts here, before all samples of a training sentence are alike."""

    @classmethod
    def defaults(cls, encoder: str, algo: str) -> Mapping[str, Any]:
        if encoder != "bilstm":
            return {}
        sizes = {"lstm_width": 128, "spelling_width": 64, "tag_width": 32}
        found: dict[str, Any] = sizes | {"boundaries": "halves", "batch_words": 768}
        if algo in ("reinforce", "apg"):  # The recipe of examples/experiments/constituency.toml.
            found |= {"pretrain_epochs": cls.branch_epoch, "epochs": 3, "learning_rate": 5e-4}
            found |= {"samples": 10}
        return found

    def format(self) -> PennFormat:
        return PennFormat(self.options.wrapper, self.options.function_tags)

    def metric(self) -> BracketF1:
        return BracketF1(rules_of(self.options.evalb), self.options.function_tags)

    def inventory(self, examples: Sequence[Example]) -> dict[str, Any]:
        trees, rootless = [], not any(example.gold for example in examples)
        for example in examples:
            gold, constraint = example.gold, example.constraint
            if isinstance(gold, LooseBrackets):
                trees += [(bracket,) for bracket in gold]
                continue
            trees.append(gold)
            if not constraint or constraint.settled:  # Or else the root may be in a gap.
                rootless |= not has_root(gold, len(example.sentence))
        return resolve_name(self.system).inventory(trees) | {"rootless": rootless}

    def mdp(self, inventory: Mapping[str, Any]) -> MDP:
        return resolve_name(self.system)(inventory)

    def oracle(self, mdp: Any) -> Oracle:
        return resolve_name(self.expert)(mdp)

    def policy(self, mdp: Any, token_width: int, options: PolicyOptions) -> Policy:
        from spg_con.policies.fenceposts import Fenceposts

        fenceposts = Fenceposts(token_width, whole=self.options.boundaries == "whole")
        return resolve_name(self.network)(mdp, fenceposts, options, **self._sizes())

    def reward(self, mdp: Any) -> Reward:
        from spg_con.reward import BracketReward

        return BracketReward(mdp, self.metric())

    def companions(self) -> Mapping[str, Companion]:
        return {"tags": Companion("seq.tag", _tags)}

    def parts(self, sentence: Sentence, output: Brackets) -> list[Part]:
        """With whole labels, which the scoring rules would cut, merge or delete."""
        return [Part(*bracket) for bracket in output]

    def assemble(self, sentence: Sentence, parts: Set[Part]) -> Brackets | None:
        return assembled(parts) or None

    def attributes(self, example: Example, output: Brackets) -> Mapping[str, Sequence[Any]]:
        return {"xpos": tags} if (tags := example.sentence.tags) else {}

    def present(self, output: Brackets, sentence: Sentence) -> Any:
        return to_nltk(output, sentence)

    def sample(self) -> Sequence[Example]:
        return sample_corpus(function_tags=self.options.function_tags)

    def tiny_examples(self) -> Sequence[Example]:
        return tiny_examples(self.tiny_words, self.options.function_tags)

    def draw(self, example: Example, output: Brackets) -> Image | None:
        return draw_tree(example, output, rules_of(self.options.evalb))

    def _sizes(self) -> dict[str, int]:
        """The policy's sizes that are options of the task."""
        return {}


def _tags(example: Example) -> tuple[str | None, ...]:
    tags = example.sentence.tags or [NO_TAG] * len(example.sentence)
    return tuple(None if tag == NO_TAG else tag for tag in tags)


class SpanTask(_TreeTask):
    name = "con.span"
    summary = "constituency parsing by shifting, combining and labelling spans (Cross & Huang)"
    system = "spg_con.systems.span:SpanMDP"
    expert = "spg_con.systems.span:SpanOracle"
    network = "spg_con.policies.spans:SpanPolicy"
    branch_epoch = 12  # On dev, no method from epoch 9 matched its whole supervised schedule.

    @classmethod
    def preset(cls, name: str, encoder: str) -> Mapping[str, Any]:
        if (name, encoder) != ("fast", "bilstm"):
            return super().preset(name, encoder)
        inputs = {"word_width": 48, "spelling_width": 32, "tag_width": 24}
        layers = {"lstm_width": 64, "hidden": 96, "dropout": 0.15, "hidden_dropout": 0.1}
        steps = {"optimizer": "soap", "weight_decay": 0.1, "pretrain_learning_rate": 6e-3}
        return {**inputs, **layers, **steps, "pretrain_batch_words": 1536}


class TopDownTask(_TreeTask):
    name = "con.top_down"
    summary = "constituency parsing by labelling and splitting spans (Stern et al.)"
    system = "spg_con.systems.top_down:TopDownMDP"
    expert = "spg_con.systems.top_down:TopDownOracle"
    network = "spg_con.policies.spans:TopDownPolicy"


class _StackTask(_TreeTask):
    Options = StackOptions
    tiny_words = 2
    network = "spg_con.policies.stack_lstm:StackLstmPolicy"

    @classmethod
    def defaults(cls, encoder: str, algo: str) -> Mapping[str, Any]:
        return {"epochs": 4, **super().defaults(encoder, algo)}

    def _sizes(self) -> dict[str, int]:
        return {"width": self.options.stack_width}


class RnngTask(_StackTask):
    name = "con.rnng"
    summary = "top-down constituency parsing with a stack LSTM (Dyer et al.'s discriminative RNNG)"
    oracle_kind = OracleKind.DYNAMIC
    system = "spg_con.systems.rnng:RnngMDP"
    expert = "spg_con.systems.rnng:RnngOracle"
    branch_epoch = 16

    @classmethod
    def defaults(cls, encoder: str, algo: str) -> Mapping[str, Any]:
        shared = super().defaults(encoder, algo)
        if algo == "dynamic-oracle":
            # The oracle is approximate, and its advice on sampled paths alone harms the model.
            shared = {**shared, "gold": True, "samples": 2, "margin": True}
        if encoder != "bilstm":
            return shared
        # A phrase is opened before any of its words is read, which asks more of the encoder.
        return {"pretrain_epochs": 22, **shared, "lstm_width": 192, "weight_decay": 0.05}


class InOrderTask(_StackTask):
    name = "con.in_order"
    summary = "in-order constituency parsing with a stack LSTM (Liu & Zhang)"
    system = "spg_con.systems.in_order:InOrderMDP"
    expert = "spg_con.systems.in_order_oracle:InOrderOracle"
