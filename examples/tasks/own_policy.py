"""A policy of one's own: a tagger whose state attends to the whole sentence."""

import random

import torch
from torch import nn

import spg
from spg.nn import dropout_mask


class AttentionPolicy(spg.Policy):
    def __init__(self, width, actions, options):
        super().__init__()
        self.rate = options.hidden_dropout
        self.project = nn.Linear(width, 3 * options.hidden)
        self.output = nn.Linear(2 * options.hidden, actions)

    def encode(self, tokens):
        """It runs once for a batch, and draws every dropout mask."""
        vectors = self.project(tokens.vectors).float()
        index = torch.from_numpy(tokens.index).to(vectors.device)
        queries, keys, values = vectors[index].chunk(3, dim=2)
        real = torch.arange(index.shape[1]) <= torch.from_numpy(tokens.lengths)[:, None]
        mask = real[:, None].to(vectors.device)
        attended = nn.functional.scaled_dot_product_attention(queries, keys, values, mask)
        hidden = torch.cat([values, attended], dim=2).relu()
        if self.training:
            hidden = hidden * dropout_mask(hidden.shape, self.rate, hidden.device)
        return hidden

    def score(self, encoding, visits, memory):
        """It runs for each step of a rollout, and once more for all of them, with gradients."""
        rows = visits.undecided
        return self.output(encoding[visits.example[rows], visits.observation[rows, 0]])


class Agreement(spg.PlainTask):
    """Mark each word that is of the kind named after the colon."""

    name = "agreement"
    actions = ("same", "other")

    def policy(self, mdp, token_width, options):
        return AttentionPolicy(token_width, len(self.actions), options)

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
        return sum(mine == right for mine, right in zip(output, gold, strict=True))

    def gold_actions(self, sentence, gold):
        return gold

    def examples(self):
        rng, kinds = random.Random(0), {"BIRDS": ["owl", "wren"], "FISH": ["cod", "eel"]}
        for _ in range(300):
            kind = rng.choice(list(kinds))
            words = [*rng.choices(["owl", "wren", "cod", "eel"], k=rng.randint(2, 6)), ":", kind]
            yield words, ["same" if word in kinds[kind] else "other" for word in words]
