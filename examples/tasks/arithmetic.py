"""Arithmetic word problems, learned from lines like {"words": [...], "answer": 5}."""

import re

import spg


def add(a: float, b: float) -> float:
    return a + b


def subtract(a: float, b: float) -> float | None:
    return a - b if a >= b else None  # These problems have no negative amounts.


def multiply(a: float, b: float) -> float:
    return a * b


def divide(a: float, b: float) -> float:
    return a / b


class Arithmetic(spg.ProgramTask):
    name = "arithmetic"
    functions = (add, subtract, multiply, divide)
    result = float
    max_calls = 2

    def constants(self, sentence):
        """Each number, with how far its unit and its clause agree with the question."""
        words = [word.lower().removesuffix("s") for word in sentence.words]
        ends = [n for n, word in enumerate(words[:-1]) if word in (".", ",", "and")]
        start = max((n for n, word in enumerate(words) if word == "how"), default=len(words) - 1)
        asked, found = set(words[start:]), []
        for n, word in enumerate(sentence.words):
            if re.fullmatch(r"-?\d*\.?\d+", word):
                first = max((end + 1 for end in ends if end < n), default=0)
                last = min((end for end in ends if end > n), default=len(words))
                found.append((n, float(word), len(asked.intersection(words[first:last]))))
        for n, value, shared in found:
            unit = [word in asked for word in words[n + 1 : n + 3]]
            closer = sum(other > shared for _, _, other in found)
            larger = sum(other > value for _, other, _ in found)
            symbols = unit, min(closer, 2), min(larger, 2), min(len(found), 4)
            yield spg.Constant(value, [n], symbols, context=start, once=True)
