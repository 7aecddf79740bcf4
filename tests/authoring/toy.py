"""A sound task, for the tests to break: say of each word whether it is short or long."""

from random import Random

import spg


class Lengths(spg.PlainTask):
    name = "toy.lengths"
    actions = ("short", "long")
    exact_costs = True

    def start(self, sentence):
        return ()

    def finished(self, sentence, state):
        return len(state) == len(sentence)

    def legal(self, sentence, state):
        return self.actions

    def advance(self, sentence, state, action):
        return (*state, action)

    def observe(self, sentence, state):
        return [len(state)]

    def output(self, sentence, state):
        return state

    def score(self, output, gold):
        return sum(tag == true for tag, true in zip(output, gold, strict=True))

    def gold_actions(self, sentence, gold):
        return gold

    def cost(self, sentence, state, action, gold):
        return action != gold[len(state)]

    def examples(self):
        rng, vocabulary = Random(0), ["a", "of", "to", "heron", "kettle", "lantern"]
        for length in [5, 3, 1, 4, 2, 6] * 2:
            words = rng.choices(vocabulary, k=length)
            yield words, ["long" if len(word) > 2 else "short" for word in words]
