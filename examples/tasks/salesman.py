"""The travelling salesman, learned from the lengths of its own tours.

spg train --task examples/tasks/salesman.py
"""

import math

import spg


class Salesman(spg.PlainTask):
    """A state is the tour so far, which begins at city 0, and the cities that are left."""

    name = "salesman"
    pointers = True
    input_fields = {"cities": "vector"}  # noqa: RUF012

    @classmethod
    def defaults(cls, encoder, algo):
        return {"encoder": "set", "epochs": 50}

    def generate(self, rng):
        return {"cities": rng.random((20, 2))}

    def start(self, sentence):
        return (0,), frozenset(range(1, len(sentence)))

    def finished(self, sentence, state):
        return not state[1]

    def legal(self, sentence, state):
        return state[1]

    def advance(self, sentence, state, action):
        tour, left = state
        return (*tour, action), left - {action}

    def observe(self, sentence, state):
        return state[0][-1], 0

    def output(self, sentence, state):
        return state[0]

    def verify(self, example, output):
        stops = [example.sentence.fields["cities"][city] for city in output]
        return -sum(map(math.dist, stops, stops[1:] + stops[:1]))
