"""What each model of a pipeline makes of an input, and hands on to the next."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from attrs import evolve

from spg.core.errors import SpgError
from spg.core.example import Example, Sentence
from spg.core.parts import Part
from spg.core.prediction import Prediction
from spg.core.task import Task
from spg.data.reading import SplitDocument
from spg.model.network import Network

_TAG_COLUMNS = "upos", "xpos"
_ENOUGH_TAGS = 5
"""A shorter sentence may have only rare tags by chance."""

Attributes = Mapping[str, Sequence[Any]]


class Step(NamedTuple):
    """What one model made of one input. The example is as the prediction views it."""

    task: Task
    example: Example
    prediction: Prediction

    @classmethod
    def of(cls, task: Task, example: Example, prediction: Prediction) -> "Step":
        return cls(task, prediction.view(example), prediction)

    def attributes(self) -> Attributes:
        return self.task.attributes(self.example, self.prediction.output)

    def spans(self, group: str) -> list[Part]:
        """Those of this group that are no links."""
        if self.task.span_group != group:
            return []
        parts = self.task.spans(self.example.sentence, self.prediction.output)
        return [part for part in parts if not is_link(part)]


def is_link(part: Part) -> bool:
    """Whether it joins two spans. Any other anchor only groups spans."""
    return isinstance(part.anchor, tuple) and part.target is not None


def sentences_of(document: Example) -> Sequence[Example]:
    if isinstance(document.source, SplitDocument):
        return document.source.sentences
    words, tags = document.sentence.words, document.sentence.tags
    return [
        Example(Sentence(words[start:end], tags and tags[start:end]), location=document.location)
        for start, end in document.sentence.bounds()
    ]


def earlier_steps(
    tasks: Sequence[Task], sentence: Example, predictions: Iterable[Prediction]
) -> list[Step]:
    return [Step.of(task, sentence, own) for task, own in zip(tasks, predictions, strict=False)]


def attributes_of(steps: Iterable[Step]) -> Attributes:
    """A later model overrules an earlier one, but not with the tags that it read or filled in."""
    found: dict[str, Sequence[Any]] = {}
    for step in steps:
        for name, cells in step.attributes().items():
            if name not in found or cells is not step.example.sentence.tags:
                found[name] = cells
    return found


def tags_for(network: Network, attributes: Attributes) -> tuple[str, ...] | None:
    """Of the tags that earlier models predicted, those of the kind that this one learned."""
    if not (columns := [attributes[name] for name in _TAG_COLUMNS if name in attributes]):
        return None
    known = network.known_tags
    tags = max(columns, key=lambda column: sum(tag in known for tag in column))
    if known and len(tags) >= _ENOUGH_TAGS and known.isdisjoint(tags):
        raise SpgError(
            f"{network.task.name} learned tags such as {', '.join(sorted(known)[-3:])}, but the "
            f"models before it predict {', '.join(tags[:3])}; add a tagger of that kind, or "
            "train it with --no-use-tags"
        )
    return tuple(tags)


def informed(network: Network, example: Example, sentences: Sequence[Sequence[Step]]) -> Example:
    """The input with what the network reads of the earlier steps for each of its sentences."""
    sentence, columns = example.sentence, list(map(attributes_of, sentences))
    if not all(sentences):
        return example
    tags = [tags_for(network, own) for own in columns] if network.encoder.needs_tags else []
    fields: dict[str, Any] = {}
    for name, kind in network.task.input_fields.items():
        if kind == "word" and name in columns[0]:
            fields[name] = [str(cell) for own in columns for cell in own[name]]
        elif kind == "spans" and any(step.task.span_group == name for step in sentences[0]):
            shifted = zip((start for start, _ in sentence.bounds()), sentences, strict=True)
            spans = ((at, p) for at, steps in shifted for step in steps for p in step.spans(name))
            fields[name] = [(part.label, at + part.start, at + part.end) for at, part in spans]
    joined_tags = [tag for own in tags for tag in own or ()] or sentence.tags
    return evolve(
        example, sentence=evolve(sentence, tags=joined_tags, fields=sentence.fields | fields)
    )
