import itertools
import subprocess
import sys

import numpy as np
import pytest

import spg
from spg.core.values import immutable
from spg.rollout import Distinct, Walk, roll_out
from support import SMALL_FLAT


class Pick(spg.PlainTask):
    """Point at each x from left to right, then stop with a verdict."""

    name = "pick"
    pointers = True
    actions = (("STOP", "none"), ("STOP", "some"))

    def start(self, sentence):
        return ()

    def finished(self, sentence, state):
        return bool(state) and state[-1] in self.actions

    def legal(self, sentence, state):
        yield from self.actions
        yield from range(state[-1] + 1 if state else 0, len(sentence))

    def advance(self, sentence, state, action):
        return (*state, action)

    def observe(self, sentence, state):
        return [state[-1] if state else -1]

    def output(self, sentence, state):
        return {"picked": set(state[:-1]), "verdict": state[-1][1]}

    def score(self, output, gold):
        mine, right = set(output["picked"]), set(gold["picked"])
        return -2 * len(right - mine) - len(mine - right) - (output["verdict"] != gold["verdict"])

    def examples(self):
        for length in (1, 2, 3, 4):
            for words in itertools.product("abx", repeat=length):
                picked = [i for i, word in enumerate(words) if word == "x"]
                if len(picked) <= 1:
                    yield words, {"picked": picked, "verdict": "some" if picked else "none"}


class Copy(spg.PlainTask):
    name = "copy"

    def start(self, sentence):
        return ()

    def finished(self, sentence, state):
        return len(state) >= len(sentence)

    def legal(self, sentence, state):
        return self.actions

    def advance(self, sentence, state, action):
        return (*state, action)

    def observe(self, sentence, state):
        return [len(state)]

    def output(self, sentence, state):
        return list(state)

    def score(self, output, gold):
        return sum(a == b for a, b in zip(output, gold, strict=False))

    def gold_actions(self, sentence, gold):
        return gold

    def examples(self):
        return [(list(text), list(text.upper())) for text in ("abc", "ba", "c", "ab")]


def variant(base=Copy, **members):
    return type("Mine", (base,), members)


def copy_cost(self, sentence, state, action, gold):
    return 5 + (action != gold[len(state)])


def built(task_class):
    task = task_class()
    examples = task.sample()
    return task, task.mdp(task.inventory(examples)), examples


def exercise(task_class):
    task, mdp, examples = built(task_class)
    sentences, oracle = [example.sentence for example in examples], task.oracle(mdp)
    adviser = None
    if isinstance(oracle, spg.DynamicOracle):
        adviser = lambda state: oracle.costs(state, examples)  # noqa: E731
    rollout = roll_out(mdp, sentences, Distinct(np.arange(len(examples)), 3), None, adviser)
    task.reward(mdp)(rollout.final, examples)
    return oracle and [oracle.path(example) for example in examples]


def test_the_oracle_kind_follows_from_the_methods():
    kinds = [Pick, Copy, variant(cost=copy_cost), variant(cost=copy_cost, exact_costs=True)]
    assert [task.oracle_kind for task in kinds] == list(spg.OracleKind)


def test_the_adapter_reaches_exactly_the_outputs_of_the_rules():
    _, mdp, _ = built(Pick)
    sentences = [spg.Sentence("abc"), spg.Sentence("a")]
    final = roll_out(mdp, sentences, Distinct(np.arange(2), 100)).final
    outputs = zip(final.example, mdp.output(final, sentences), strict=True)
    assert sorted((number, out["picked"], out["verdict"]) for number, out in outputs) == sorted(
        (number, picked, verdict)
        for number, sentence in enumerate(sentences)
        for size in range(4)
        for picked in itertools.combinations(range(len(sentence)), size)
        for verdict in ("none", "some")
    )


def test_a_task_without_an_oracle_learns_from_its_reward_and_reloads(tmp_path):
    settings = SMALL_FLAT | {"word_dropout": 0.0, "dropout": 0.0}
    settings |= {"hidden": 32, "hidden_dropout": 0.0, "learning_rate": 0.01, "epochs": 12}
    spg.train(Pick, "reinforce", out=tmp_path / "run", **settings)
    model = spg.load(tmp_path / "run", plugin=Pick)
    words, gold = zip(*Pick().examples(), strict=True)
    outputs = model.predict(words, beam=2)
    assert tuple(outputs) == immutable(gold)

    (tmp_path / "in.txt").write_text("a x\n")
    model.predict_file(tmp_path / "in.txt", tmp_path / "out.jsonl")
    expected = '{"words": ["a", "x"], "output": {"picked": [1], "verdict": "some"}}\n'
    assert (tmp_path / "out.jsonl").read_text() == expected
    assert model.evaluate(tmp_path / "out.jsonl")["exact_match"] == 100


def test_positions_outside_the_sentence_show_its_edges():
    _, mdp, _ = built(variant(observe=lambda self, sentence, state: (-5, -1, 0, None, 2, 9)))
    state = mdp.start([spg.Sentence("ab"), spg.Sentence("abcd")])
    assert mdp.observe(state).tolist() == [[0, 0, 1, -1, 3, 3], [0, 0, 1, -1, 3, 5]]


def test_features_are_numbered_and_unseen_ones_are_empty():
    _, mdp, _ = built(variant(features=lambda self, sentence, state: [sentence.words[0], None]))
    seen, other, unseen = mdp.observe(mdp.start([spg.Sentence(word) for word in "abz"]))[:, 1:]
    assert min(seen[0], other[0]) >= 0 and seen[0] != other[0]
    assert [seen[1], *unseen] == [-1, -1, -1]


def test_costs_alone_give_a_path_and_only_their_differences_count():
    members = {"gold_actions": spg.PlainTask.gold_actions, "actions": {"C", "B", "A"}}
    task, mdp, examples = built(variant(cost=copy_cost, **members))
    oracle = task.oracle(mdp)
    assert oracle.path(examples[1]) == [1, 0]
    costs = oracle.costs(mdp.start([example.sentence for example in examples[:2]]), examples)
    assert costs.tolist() == [[0, 1, 1], [1, 0, 1]]


def test_the_rollout_and_the_oracle_share_one_call_of_legal():
    asked = []
    members = {"legal": lambda self, sentence, state: asked.append(state) or list(self.actions)}
    task, mdp, examples = built(variant(cost=copy_cost, **members))
    oracle, walk = task.oracle(mdp), Walk([0], scripts=[[0, 1, 2]])
    roll_out(mdp, [examples[0].sentence], walk, None, lambda state: oracle.costs(state, examples))
    assert asked == [(), ("A",), ("A", "B")]


@pytest.mark.parametrize("members", [{}, {"cost": copy_cost}])
def test_an_unseen_gold_action_is_replaced(members):
    task, mdp, examples = built(variant(**members))
    oracle, example = task.oracle(mdp), spg.Example(spg.Sentence("bzc"), ("B", "Z", "C"))
    assert oracle.reachable(examples[0]) and not oracle.reachable(example)
    final = roll_out(mdp, [example.sentence], Walk([0], scripts=[oracle.path(example)])).final
    assert task.reward(mdp)(final, [example]).tolist() == [2]


def test_the_default_metric():
    metric, example = Copy().metric(), spg.Example(spg.Sentence("abc"), ("A", "B", "C"))
    totals = np.add(metric.count(("A", "B", "C"), example), metric.count(("A", "A", "A"), example))
    expected = {"mean_score": 2, "percent_of_best": 100 * 4 / 6, "exact_match": 50}
    assert metric.scores(totals) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"reward": lambda self, output, gold: 1}, r"write def score\(self, output, gold\)"),
        ({"legal": lambda self, state: []}, r"write def legal\(self, sentence, state\)"),
        ({"legal": lambda self, state, sentence: []}, r"write def legal\(self, sentence, state\)"),
        ({"actions": lambda self: []}, "not a method"),
        ({"actions": "AB"}, "must be a list of names"),
        ({"actions": [object()]}, "a name must be"),
        ({"gold_actions": spg.PlainTask.gold_actions}, "has no actions"),
        ({"examples": lambda self: [("a b", ["A"])]}, "pairs of a list of words and its gold"),
        ({"finished": lambda *_: None, "legal": lambda *_: []}, "no legal action"),
        ({"finished": lambda *_: True}, "true of every start state"),
        ({"legal": lambda *_: "A"}, "Mine.legal returned 'A'; it must return a list"),
        ({"legal": lambda *_: ["Z"]}, r"unknown action 'Z' in the state \(\); add it to"),
        ({"legal": lambda *_: [["A"]]}, r"unknown action \['A'\]"),
        ({"legal": lambda *_: [0]}, "set pointers = True"),
        ({"legal": lambda *_: [1], "pointers": True}, "positions are 0 to 0"),
        ({"advance": lambda *_: None}, "Mine.advance returned None"),
        ({"output": lambda *_: None}, "Mine.output returned None"),
        ({"observe": lambda *_: 0}, "Mine.observe returned 0; it must return a list"),
        ({"observe": lambda *_: []}, "must look at some word"),
        ({"observe": lambda *_: ["1"]}, "return symbols from `features`"),
        ({"observe": lambda _, s, state: range(len(state) + 1)}, "returned 1 items, then 2"),
        ({"features": lambda _, s, state: state}, "Mine.features returned 0 items, then 1"),
        ({"score": lambda *_: None}, "must return a finite number"),
        ({"cost": lambda *_: None}, "Mine.cost must return a finite number"),
        ({"gold_actions": lambda _, s, gold: gold[1:]}, r"examples>:1: .* ends in the unfinished"),
        ({"gold_actions": lambda _, s, gold: gold * 2}, "goes on after the finished state"),
        ({"legal": lambda *_: ["A"]}, "gives 'B', which is not legal in the state"),
    ],
)
def test_a_mistake_is_named(members, message):
    with pytest.raises(spg.SpgError, match=message):
        exercise(variant(**members))


def test_missing_methods_are_listed():
    with pytest.raises(spg.SpgError, match=r"incomplete; write def advance\(self, sentence, st"):
        variant(spg.PlainTask)()


def test_an_exception_in_the_oracle_names_the_example():
    with pytest.raises(IndexError) as caught:
        exercise(variant(gold_actions=lambda self, sentence, gold: [gold[1]]))
    assert "<Mine.examples>:3" in caught.value.__notes__[0]


def test_a_state_changed_in_place_is_refused():
    def advance(self, sentence, state, action):
        state.append(action)
        return state

    with pytest.raises(spg.SpgError, match="advance changes its state in place"):
        exercise(variant(start=lambda *_: [], advance=advance))


def test_a_task_that_is_not_deterministic_fails_the_check():
    calls = itertools.count()
    with pytest.raises(AssertionError, match=r"FAILED +replay"):
        spg.check(variant(observe=lambda *_: [next(calls) % 7 - 1]))


def test_defining_a_task_loads_neither_torch_nor_numba():
    code = "import spg, sys; spg.PlainTask; print({'torch', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_field_of_any_number_of_strings_passes_the_checks(tmp_path):
    class Topics(Pick):
        name = "topics"
        input_fields = {"topics": "example"}  # noqa: RUF012

        def examples(self):
            for number, (words, gold) in enumerate(super().examples()):
                yield spg.Sentence(words, fields={"topics": list("abcd")[: 1 + number % 4]}), gold

    assert spg.check(Topics)["policy"] == "ok"
    Topics.input_fields = {"topics": "sentence"}
    with pytest.raises(spg.SpgError, match='must be one of "word", "example", "vector"'):
        spg.train(Topics, "reinforce", out=tmp_path)


def test_malformed_gold_is_refused_or_at_least_located(tmp_path):
    class Careful(Pick):
        name = "careful"

        def gold_fault(self, sentence, gold):
            return None if "picked" in gold else "nothing is picked"

    good = '{"words": ["a"], "output": {"picked": [], "verdict": "none"}}\n'
    (file := tmp_path / "gold.jsonl").write_text(good + '{"words": ["a"], "output": {}}\n')
    settings = SMALL_FLAT | {"algo": "reinforce", "epochs": 0}
    careful = spg.train(Careful, out=tmp_path / "careful", **settings)
    with pytest.raises(spg.InputError, match=r"gold\.jsonl:2: nothing is picked"):
        careful.evaluate(file)
    assert "mean_score" in careful.evaluate(file, skip_invalid=True)
    with pytest.raises(KeyError, match=r"gold\.jsonl:2"):
        spg.train(Pick, out=tmp_path / "pick", **settings).evaluate(file)
