"""What is asked of a stored model, when it is stored and ever after."""

from pathlib import Path

import spg

FOLDER = Path(__file__).parent / "fixtures" / "models"
SENTENCES = [["The", "owl", "saw", "a", "dog", "."], ["Café", "42", "Zürich"]]
TAGS = [["DET", "NOUN", "VERB", "DET", "NOUN", "PUNCT"], ["NOUN", "NUM", "unseen"]]


def answers(model):
    """The three best outputs for each sentence, as written, and their log-probabilities."""
    examples = [spg.Example(spg.Sentence(*pair)) for pair in zip(SENTENCES, TAGS, strict=True)]
    write = model.task.format().write
    ranked = [
        (write(example, output), log_prob)
        for example, best in model.annotate(examples, nbest=3)
        for output, log_prob in best
    ]
    return {"outputs": [text for text, _ in ranked], "log_probs": [p for _, p in ranked]}
