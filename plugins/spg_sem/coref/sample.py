"""A synthetic corpus of short stories about a few people."""

import random
from collections.abc import Hashable

from spg import Example, Location, Sentence
from spg_sem.coref.clusters import Span, grouped

_DOCUMENTS = 200
_WOMEN = ["Ada Holt", "Mira Stone", "Nell Price", "Ruth Okoro", "the queen", "the actress"]
_MEN = ["Ivan Marsh", "Omar Reed", "Tom Weber", "Hugo Lin", "the king", "the monk"]
_PRONOUNS = [
    {"subject": "she", "object": "her", "owner": "her"},
    {"subject": "he", "object": "him", "owner": "his"},
]
_PLACES = ["Oslo", "Lima", "the harbour", "the old mill", "a market"]
_RELATIVES = ["cousin", "neighbour", "teacher"]
_PLOTS = [
    "subject met object in place .",
    "subject walked to place .",
    "subject wrote to relative .",
    "later subject thanked object .",
    "relative waited in place .",
    "it rained , so subject stayed in .",
]


def sample_corpus() -> list[Example]:
    rng = random.Random(0)
    return [_story(rng, Location("<sample>", number + 1)) for number in range(_DOCUMENTS)]


def _story(rng: random.Random, location: Location) -> Example:
    names = rng.choice(_WOMEN), rng.choice(_MEN)
    words: list[str] = []
    mentions: list[tuple[Span, Hashable]] = []

    def mention(text: str, entity: Hashable) -> None:
        start = len(words)
        words.extend(text.split())
        mentions.append(((start, len(words)), entity))

    def person(who: int, role: str) -> None:
        if all(entity != who for _, entity in mentions):
            text = names[who]
        elif rng.random() < 0.7:
            mention(_PRONOUNS[who][role], who)
            return
        else:
            text = names[who].split()[0] if names[who].istitle() else names[who]
        mention(text + " 's" * (role == "owner"), who)

    breaks = []
    for plot in rng.choices(_PLOTS, k=rng.randint(2, 4)):
        who = rng.randrange(2)
        for part in plot.split():
            if part in ("subject", "object"):
                person(who if part == "subject" else 1 - who, part)
            elif part == "place":
                mention(place := rng.choice(_PLACES), place)
            elif part == "relative":
                start, owner = len(words), 1 - who
                person(owner, "owner")
                words.append(rng.choice(_RELATIVES))
                mentions.append(((start, len(words)), (owner, words[-1])))
            else:
                words.append(part)
        breaks.append(len(words))
    return Example(Sentence(words, breaks=breaks[:-1]), grouped(mentions), location)
