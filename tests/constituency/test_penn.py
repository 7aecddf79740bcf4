import gzip

import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st

from constituency.forestry import FILES, examples, tree
from spg import Example, InputError, Line, ReadOptions, Sentence, Tally
from spg.data import read_examples
from spg_con.penn import PennFormat
from spg_con.trees import MAX_DEPTH, plainly_spelled, to_nltk
from support import FILES as CASES

PENN = PennFormat()
TRACES = (FILES / "10_traces_function_tags.mrg").read_text()
ONE_A_LINE = '( (S (NP (NN Fog)) (, ,) (VP (VBD lifted))) )\n(NP (`` ") (NN café))\n'


@pytest.fixture
def read(tmp_path):
    def read(content, gold=True, tally=None, **options):
        path = tmp_path / "trees.mrg"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_examples(path, PENN, ReadOptions(**options), gold=gold, tally=tally))

    return read


def parse_all(text):
    lines = [Line(*pair) for pair in enumerate(text.split("\n"), 1)]
    return [PENN.parse(b, ReadOptions(), True) for b in PENN.split("<test>", lines, ReadOptions())]


def test_traces_and_function_tags_are_removed(read):
    assert [PENN.write(example, example.gold) for example in read(TRACES)] == [
        "( (S (NP (DT The) (NN gate)) (VP (VBD was) (VP (VBN painted) (NP (NN yesterday))))"
        " (. .)))\n",
        "( (S (NP (NNS Hinges)) (VP (VBP creak)) (PRN (-LRB- -LRB-) (S (NP (PRP we))"
        " (VP (VBP hear))) (-RRB- -RRB-))))\n",
    ]


HISTORICAL = (CASES / "historical.psd").read_text()


@pytest.mark.parametrize("gold", [True, False])
@pytest.mark.parametrize(
    ("text", "clean"),
    [
        (HISTORICAL, "( (IP (VBD said) (CP (IP (NP (NS owls)) (VBP hoot)))))"),
        ("( (CODE <P_1>))\n\n( (CODE <a>)\n (ID A,1))\n( (S (N a)) (ID A,2))", "( (S (N a)))"),
        ("( (METADATA (AUTHOR ANNA)) (NP (WNP 0) (NUM 0)) (ID A,1))", "( (NP (NUM 0)))"),
        ("( (S (NP *T*-1) (V go)))", "( (S (V go)))"),
        (
            (CASES / "word-lemma.tbf").read_text(),
            "( (S (sn (ncmp000 Owls)) (grup.verb (vmip3p0 hoot)) (Fp .)))",
        ),
        ("( (S (sn.e-SUJ *0*) (v Es ser) (Fp . .)))", "( (S (v Es) (Fp .)))"),
        ("(ROOT (S (N 0=a) (SYM 1==)))", "(ROOT (S (N a) (SYM =)))"),
    ],
)
def test_other_treebanks_conventions(read, text, clean, gold):
    assert read(text, gold) == read(clean, gold)


@pytest.mark.parametrize(
    "text",
    [
        "( (S (CD 0) (SYM *) (NN *so*) (ID card) (C 0) (CODE red)))",
        "(TOP (IP-MAT (XX 0) (XX *T*)))",
        "(TOP (S (XX 1=a) (XX 0=b)))",
        "(TOP (S (SYM 1=1)))",
    ],
)
def test_words_that_resemble_those_conventions_stay(read, text):
    [example] = read(text)
    assert list(example.sentence.words) == nltk.Tree.fromstring(text).leaves()


@pytest.mark.parametrize("gold", [True, False])
def test_a_discontinuous_tree_is_refused(read, gold):
    with pytest.raises(InputError, match=":1: the tree is discontinuous"):
        read((CASES / "disc.discbracket").read_text(), gold)


def test_odd_tops():
    found = list(read_examples(FILES / "11_odd_tops.mrg", PENN))
    assert [(e.location.line, len(e.sentence), e.gold) for e in found] == [
        (1, 3, (("S", 0, 2), ("NP", 0, 1), ("VP", 1, 2), ("FRAG", 2, 3), ("ADVP", 2, 3))),
        (2, 1, ()),
        (3, 1, (("S", 0, 1), ("VP", 0, 1))),
        (3, 2, (("NP", 0, 2),)),
    ]


@pytest.mark.parametrize("wrapper", ["{}", "({})", "(Root {})", "(S1 {})", "( (VROOT {}))"])
def test_no_wrapper_is_a_phrase(wrapper):
    assert tree(wrapper.format("(S (X a))")).gold == (("S", 0, 1),)


def test_another_wrapper_can_be_named(tmp_path):
    (tmp_path / "a").write_text("(START (S (X a)))")
    [example] = read_examples(tmp_path / "a", PennFormat("START"))
    assert PENN.write(example, example.gold) == "(START (S (X a)))\n"
    assert example.gold == (("S", 0, 1),)


def test_labels_are_cut_but_tags_are_not():
    example = tree("(NP##case=nom## (-X- (N-SBJ##lem=a## a)) (PRT|ADVP=2 (RB b)))")
    assert [label for label, _, _ in example.gold] == ["NP", "-X-", "PRT|ADVP"]
    assert example.sentence.tags == ("N-SBJ##lem=a##", "RB")


def test_literal_parentheses_in_text_are_escaped():
    found = list(read_examples(FILES / "12_literal_parentheses.txt", PENN, gold=False))
    trees = [nltk.Tree.fromstring(PENN.write(example, ())) for example in found]
    assert [len(tree.leaves()) for tree in trees] == [6, 4, 1]
    assert trees[1].pos()[2:] == [("pot-LRB-s-RRB-", "XX"), (":-RRB-", "XX")]


def test_a_model_sees_one_spelling_of_a_parenthesis():
    spelled = plainly_spelled(Sentence(["-LRB-", "(", "pot-LRB-s)", "1\\/2", "a b"]))
    assert spelled.words == ("(", "(", "pot(s)", "1/2", "a_b")


@pytest.mark.parametrize(
    "text", ["( a ) first item", "(a) first", "( ( nested ) aside )", "(see below) it", "("]
)
def test_text_may_begin_with_a_parenthesis(read, text):
    [example] = read(text, gold=False)
    assert example.sentence == Sentence(text.split())


@pytest.mark.parametrize("text", [TRACES, "(UH Oops)", "(\n(S\n(X\na)))", "# note\n((X a))"])
def test_trees_are_recognised_as_prediction_input(read, text):
    assert [e.sentence for e in read(text, gold=False)] == [e.sentence for e in read(text)]


def test_a_no_break_space_stays_in_its_word():
    text = "( (NP (NN 10\u00a0mg) (NN dose\u00a0)))\n"
    [example] = parse_all(text)
    assert example.sentence.words == ("10_mg", "dose")
    assert PENN.write(example, example.gold) == text


def test_placeholder_tags_are_no_tags():
    assert tree("(S (XX a) (XX b))").sentence.tags is None


def as_spreadsheet(text):
    quoted = ('"' + line.replace('"', '""') + '"' for line in text.splitlines())
    return "".join(f"{line},,\r\n" for line in quoted) + ",,\r\n"


@pytest.mark.parametrize("clean", [TRACES, ONE_A_LINE])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", " \t\n \n\f\n"),
        lambda text: text.replace("\n", "\t\t\n"),
        lambda text: text.replace("\n", " "),
        lambda text: text.replace("  ", "\u00a0\u00a0"),
        lambda text: "\n".join(line.strip() for line in text.splitlines()),
        lambda text: "\n".join(f"\t{line}" for line in text.splitlines()),
        lambda text: f"*x* Copyright (C) 1990 *x*\n<S ID=1>\n{text}</S>\n% end\n\x1a",
        as_spreadsheet,
    ],
)
def test_a_file_as_people_save_it(read, clean, saved):
    assert read(saved(clean)) == read(clean)
    assert [e.sentence for e in read(saved(clean), gold=False)] == [e.sentence for e in read(clean)]


def test_joined_files_with_no_line_end_between_them(read):
    part = TRACES.strip().encode("utf-8-sig")
    assert read(part + part) == 2 * read(TRACES)


def test_a_folder_of_files(tmp_path):
    (tmp_path / "00").mkdir()
    (tmp_path / "00/WSJ_0001.MRG").write_text(TRACES)
    (tmp_path / "00/wsj_0002.mrg").write_text(ONE_A_LINE)
    (tmp_path / "README").write_text("Not a tree")
    assert [len(e.sentence) for e in read_examples(tmp_path, PENN)] == [6, 6, 3, 2]


@pytest.mark.parametrize("good", ["( (S (X a)\n     (X b)))\n", "(S (X a)\n   (X b))\n"])
@pytest.mark.parametrize(
    ("bad", "line", "cause"),
    [
        ("(S (X a)\n  (NP (X b))\n", 3, "never closed"),
        ("( (S (X a)\n  (X b))\n", 3, "never closed"),
        ("(S (X a))\n  (X b))\n", 4, "no opening bracket"),
        ("(S (X a))\n)\n", 4, "no opening bracket"),
        ("(S (X a)\n  (NP the cat))\n", 4, "each word needs a bracket"),
        ("(S (NP the cat)\n  (VP sat down))\n", 3, "each word needs a bracket"),
        ("(S (X a)\n  cat)\n", 4, "each word needs a bracket"),
        ("(S (X a)\n  (NP))\n", 4, r"\(NP\) holds no word"),
        ("(())\n", 3, "holds no word"),
        ("(S (X a) ((X b)))\n", 3, "no label"),
        ("( (S (-NONE- *)))\n", 3, "no words"),
        ("1\tThe\tDT\n", 3, "expected a tree"),
    ],
)
def test_a_damaged_tree_is_located_and_spoils_no_other(read, good, bad, line, cause):
    text, tally = good + bad + good + good, Tally()
    with pytest.raises(InputError, match=rf"trees.mrg:{line}: .*{cause}"):
        read(text)
    assert read(text, skip_invalid=True, tally=tally) == 3 * read(good)
    assert tally.counts.total() == 1


def nested(depth):
    return "(TOP " + "(S (X a) " * depth + ")" * depth + ")"


def test_the_deepest_tree_needs_no_recursion(read):
    [example] = read(nested(MAX_DEPTH))
    written = nltk.Tree.fromstring(PENN.write(example, example.gold))
    assert written == to_nltk(example.gold, example.sentence)
    assert written.height() == MAX_DEPTH + 3


@pytest.mark.parametrize("text", [nested(MAX_DEPTH + 1), nested(20_000), "(" * 100_000], ids=len)
def test_a_deeper_tree_is_refused(read, text):
    with pytest.raises(InputError, match=f":1: phrases are nested more than {MAX_DEPTH} deep"):
        read(text)


@given(examples(), st.data())
def test_any_words_round_trip_and_read_back_with_nltk(example, data):
    word = st.text(st.sampled_from('()\\ "#,;\u00a0\u2028é\u0301') | st.characters(), min_size=1)
    words = data.draw(
        st.lists(word, min_size=len(example.sentence), max_size=len(example.sentence))
    )
    sentence = Sentence(words, example.sentence.tags)
    text = PENN.write(Example(sentence), example.gold)
    [again] = parse_all(text)
    assert again.gold == example.gold
    assert PENN.write(again, again.gold) == text
    assert plainly_spelled(again.sentence) == plainly_spelled(sentence)
    assert nltk.Tree.fromstring(text) == to_nltk(example.gold, sentence)


@given(examples(), st.integers(10, 80))
def test_nltks_layout_reads_as_the_same_tree(example, margin):
    assert parse_all(to_nltk(example.gold, example.sentence).pformat(margin)) == [example]


@given(st.lists(st.sampled_from([*'(())\n\n "#,', "(X a)", "(S", "TOP", "(-NONE- *)", "\ufeff"])))
def test_garbage_gives_trees_or_located_errors(pieces):
    text = "".join(pieces)
    try:
        found = parse_all(text)
    except InputError as error:
        assert 1 <= error.location.line <= text.count("\n") + 1
    else:
        for example in filter(lambda example: len(example.sentence), found):
            assert parse_all(PENN.write(example, example.gold)) == [example]
