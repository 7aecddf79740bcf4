"""What a model makes of an input."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from attrs import evolve

from spg.core.example import Example
from spg.core.parts import Part

MAIN, TAGS = "", "tags"
"""The head of a model's own task, and the companion that fills an input's missing tags."""

Confidences = Mapping[str, Mapping[Part, float]]
"""The probability of each part of an output, under "", and of each companion's, by its name."""


class Prediction(NamedTuple):
    """An output for each head. An entry of a k-best list has a `rank`, from 1, and a `log_prob`.

    In a pipeline, `earlier` has the earlier models' predictions for each sentence of the input, and
    `tags` are those that this model took from them.
    """

    outputs: Mapping[str, Any]
    confidences: Confidences | None = None
    rank: int | None = None
    log_prob: float = 0.0
    earlier: Sequence[Sequence[Any]] = ()
    tags: tuple[str, ...] | None = None

    @property
    def output(self) -> Any:
        """None for a sentence that was only cut from raw text."""
        return self.outputs.get(MAIN)

    def view(self, example: Example) -> Example:
        """A copy in which a format, a metric or `present` finds the companions' outputs as fields.

        It is for that one call. No model is ever given it.
        """
        if len(self.outputs) < 2 and not self.tags:
            return example
        sentence, others = example.sentence, {k: v for k, v in self.outputs.items() if k != MAIN}
        tags = self.tags or sentence.tags or (others.get(TAGS) if example.gold is None else None)
        fields = sentence.fields | others
        return evolve(example, sentence=evolve(sentence, tags=tags, fields=fields))
