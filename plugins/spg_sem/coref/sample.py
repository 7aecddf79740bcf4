"""A synthetic corpus of short stories about a few people."""

import random

from spg import Example, Location, Sentence
from spg_sem.coref.clusters import Span, grouped

_DOCUMENTS = 200
_WOMEN = ["Ada Holt", "Mira Stone", "Nell Price", "Ruth Okoro", "the queen", "the actress"]
_MEN = ["Ivan Marsh", "Omar Reed", "Tom Weber", "Hugo Lin", "the king", "the monk"]
_THINGS = {
    "place": ["Oslo", "Lima", "the harbour", "the old mill", "a market"],
    "relative": ["cousin", "neighbour", "teacher"],
}
_PLOTS = [
    "she met him in place .",
    "he walked to place .",
    "she wrote to his relative .",
    "later she thanked him .",
    "later he thanked her .",
    "it rained , so she stayed in .",
]


def sample_corpus() -> list[Example]:
    rng = random.Random(0)
    return [_story(rng, Location("<sample>", number + 1)) for number in range(_DOCUMENTS)]


def _story(rng: random.Random, location: Location) -> Example:
    woman, man = rng.choice(_WOMEN), rng.choice(_MEN)
    people = {"she": woman, "her": woman, "he": man, "him": man, "his": man}
    words, breaks, mentions = list[str](), [], list[tuple[Span, str]]()
    for plot in rng.choices(_PLOTS, k=rng.randint(2, 4)):
        for part in plot.split():
            text = rng.choice(_THINGS.get(part, [part]))
            entity = people.get(part, text)
            if part in people and all(other != entity for _, other in mentions):
                text = entity + " 's" * (part == "his")
            elif part in people and entity.istitle() and rng.random() < 0.3:
                text = entity.split()[0] + " 's" * (part == "his")
            start = mentions[-1][0][0] if part == "relative" else len(words)  # With the owner.
            words += text.split()
            if part in people or part in _THINGS:
                mentions.append(((start, len(words)), entity))
        breaks.append(len(words))
    return Example(Sentence(words, breaks=breaks[:-1]), grouped(mentions), location)
