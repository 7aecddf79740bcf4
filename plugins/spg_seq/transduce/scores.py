"""Edit distance, as a reward and as error rates."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from spg import Example, Floats, InputError, Ints, Metric, Reward, compiled, padded
from spg_seq.transduce.editor import Editing, Editor
from spg_seq.transduce.files import Input, input_of
from spg_seq.transduce.symbols import Split, Symbols, joined, symbols_of

_NEVER = 1 << 30


class Golds(NamedTuple):
    """A batch's gold outputs, numbered as the editor numbers what it writes."""

    symbols: Ints
    length: Ints

    @classmethod
    def of(cls, editor: Editor, examples: Sequence[Example]) -> Self:
        rows = [editor.numbered(example.gold, example.sentence.words) for example in examples]
        return cls(padded(rows), np.array([len(row) for row in rows]))

    def attainable(self, editor: Editor, state: Editing) -> Ints:
        """[rows, 1 + symbols]: the final edit distance, if each row goes on to write gold from
        each place onward, as far as the cap allows."""
        room = np.where(state.ended, 0, editor.cap(state.length) - state.count)
        gold, length = self.symbols[state.example], self.length[state.example]
        return _attainable(state.written, state.count, room, gold, length)


def edit_distance(first: Symbols, second: Symbols) -> int:
    if first == second:
        return 0
    numbers = {symbol: number for number, symbol in enumerate({*first, *second})}
    written = np.array([[numbers[symbol] for symbol in first]], np.int32)
    gold = np.array([[numbers[symbol] for symbol in second]], np.int64)
    count, room, length = np.array([[len(first)], [0], [len(second)]])
    return int(_attainable(written, count, room, gold, length).min())


@compiled
def _attainable(written: Ints, count: Ints, room: Ints, gold: Ints, length: Ints) -> Ints:
    table = np.full((len(written), gold.shape[1] + 1), _NEVER)
    for row, distances in enumerate(table):
        for place in range(length[row] + 1):
            distances[place] = place
        for symbol in written[row, : count[row]]:
            diagonal = distances[0]
            distances[0] += 1
            for place in range(length[row]):
                replaced = diagonal + (symbol != gold[row, place])
                diagonal = distances[place + 1]
                distances[place + 1] = min(replaced, diagonal + 1, distances[place] + 1)
        for place in range(length[row] + 1):
            distances[place] += max(0, length[row] - place - room[row])
    return table


class Correctness(Reward[Editing]):
    """1, less an output's own word and phone error rates. The second ranks the wrong outputs."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor

    def __call__(self, state: Editing, examples: Sequence[Example]) -> Floats:
        return 1 - self.loss_so_far(examples)(state)

    def loss_so_far(self, examples: Sequence[Example]) -> Callable[[Editing], Floats]:
        golds = Golds.of(self._editor, examples)

        def loss(state: Editing) -> Floats:
            edits = golds.attainable(self._editor, state).min(axis=1)
            return (edits > 0) + edits / golds.length[state.example]

        return loss

    def maximum(self, examples: Sequence[Example]) -> Floats:
        return np.ones(len(examples))


class ErrorRates(Metric):
    """An input counts once, against the nearest of the outputs that gold lists for it."""

    key = "wer"
    lower_is_better = True
    aligns = True

    def __init__(self, split: Split) -> None:
        self._split = split

    def count(self, output: Symbols, example: Example) -> Sequence[float]:
        if not (variants := example.source.variants if example.source else [example.gold]):
            return 0, 0, 0, 0
        if self._split != "auto":  # Score what a file would hold, such as no space at the end.
            output = symbols_of(joined(output, self._split), self._split)
        edits, length = min((edit_distance(output, gold), len(gold)) for gold in variants)
        return int(edits > 0), 1, edits, length

    def scores(self, totals: Sequence[float]) -> dict[str, float]:
        wrong, inputs, edits, symbols = totals
        rates = {"wer": 100 * wrong / max(inputs, 1), "per": 100 * edits / max(symbols, 1)}
        return rates | {"sentences": int(inputs)}

    def aligned(
        self, gold: Iterable[Example], predicted: Iterable[tuple[Example, Any]]
    ) -> Iterator[tuple[Example, Any]]:
        """An input's first prediction counts, wherever it stands."""
        inputs = {input_of(example): example for example in gold if example.source.variants}
        outputs: dict[Input, Symbols] = {}
        for example, output in predicted:
            if input_of(example) not in inputs:
                raise InputError(example.location, "the gold file does not have this line's input")
            outputs.setdefault(input_of(example), output)
        for key, example in inputs.items():
            if key not in outputs:
                raise InputError(example.location, "the predictions do not have this line's input")
            yield example, outputs[key]
