from PIL import ImageColor

from constituency.forestry import tree
from spg import Example, Sentence
from spg.drawing import ERROR_COLOUR, GOLD_COLOUR
from spg_con.tasks import SpanTask

GOLD = tree("(S (NP (NN Fog)) (VP (VBD lifted)) (. .))")


def marks(output, example=GOLD):
    """Whether the picture shows a false phrase, and a missed one."""
    colours = {colour for _, colour in SpanTask().draw(example, output).getcolors(1 << 24)}
    return ImageColor.getrgb(ERROR_COLOUR) in colours, ImageColor.getrgb(GOLD_COLOUR) in colours


def test_only_what_the_scorer_counts_is_marked():
    assert marks((("S", 0, 3), ("NP", 0, 1), ("VP", 1, 3))) == (False, False)
    assert marks((("S", 0, 3), ("NP", 0, 1))) == (False, True)
    assert marks((("S", 0, 3), *GOLD.gold)) == (True, False)


def test_a_phrase_in_a_gap_is_no_error():
    example = tree("(S (NP (NNS Owls)) (? (VBP hunt) (NNS mice)))")
    assert marks((*example.gold, ("VP", 1, 3)), example) == (False, False)
    assert marks((("S", 0, 3), ("VP", 0, 2), ("NP", 0, 1)), example) == (True, False)


def test_any_word_is_drawn_as_text_of_bounded_width():
    words = ["$\\frac{", "<b>", "a\nb", "\x1b[2J", "\0", "漢", "x" * 10_000]
    assert SpanTask().draw(Example(Sentence(words), ()), ()).width < 1200


def test_a_very_long_sentence_is_cut_short():
    assert SpanTask().draw(Example(Sentence(["w"] * 2000), ()), ()).height < 300
