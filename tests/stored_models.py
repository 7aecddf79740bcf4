"""What is asked of a stored model, when it is stored and ever after."""

from pathlib import Path

import spg
from spg.data import read_examples
from spg.model.search import Search

FOLDER = Path(__file__).parent / "fixtures" / "models"
ADDED = FOLDER / "added"
QUOTATIONS = Path(__file__).parents[1] / "examples" / "tasks" / "quotations.py"
GRAPH = QUOTATIONS.with_name("independent_set.py")
SENTENCES = [["The", "owl", "saw", "a", "dog", "."], ["Café", "42", "Zürich"]]
TAGS = [["DET", "NOUN", "VERB", "DET", "NOUN", "PUNCT"], ["NOUN", "NUM", "unseen"]]
TEXT = "The owl can't see a dog. It sleeps."


def answers(model, file=None):
    """The three best outputs for each sentence, as written, and their log-probabilities."""
    examples = [spg.Example(spg.Sentence(*pair)) for pair in zip(SENTENCES, TAGS, strict=True)]
    if file:
        examples = list(read_examples(file, model.task.format()))
    write = model.task.format().write
    ranked = [
        (write(prediction.view(example), prediction.output), prediction.log_prob)
        for example, prediction in model.predictions(examples, Search(nbest=3))
    ]
    found = {"outputs": [text for text, _ in ranked], "log_probs": [p for _, p in ranked]}
    return found | ({"text": model.predict(TEXT).to_conllu()} if model.networks[1:] else {})
