import nltk
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from constituency.forestry import TASKS, examples, replay, system, tree, wander
from spg import Example, Sentence
from spg_con.systems.span import COMBINE, FIRST_LABEL, SHIFT
from spg_con.tasks import InOrderTask, RnngTask, SpanTask, TopDownTask
from spg_con.trees import MAX_DEPTH, has_root, to_nltk, to_text


@pytest.mark.parametrize("task", TASKS)
@settings(max_examples=25)
@given(corpus=st.lists(examples(), min_size=1, max_size=3), seed=st.integers(0, 1000))
def test_any_actions_give_one_tree_and_earn_the_scorers_f1(task, corpus, seed):
    task, mdp, _ = system(task, corpus)
    sentences, metric = [example.sentence for example in corpus], task.metric()
    rollout = wander(mdp, sentences, walkers=4, seed=seed)
    rewards = task.reward(mdp)(rollout.final, corpus)
    outputs = mdp.output(rollout.final, sentences)
    for output, owner, reward in zip(outputs, rollout.example, rewards, strict=True):
        example = corpus[owner]
        text = to_text(output, example.sentence)
        assert tree(text) == Example(example.sentence, output)
        assert nltk.Tree.fromstring(text) == to_nltk(output, example.sentence)
        assert mdp.rootless or has_root(output, len(example.sentence))
        assert 100 * reward == pytest.approx(metric.scores(metric.count(output, example))["f1"])


@pytest.mark.parametrize("task", TASKS)
def test_one_word_gets_a_root(task):
    _, mdp, _ = system(task, [tree("(S (NP (X a)) (X b))")])
    sentences = [Sentence(["Oops"])]
    assert all(mdp.output(wander(mdp, sentences, walkers=30).final, sentences))


def test_a_prediction_is_flattened_below_the_depth_limit():
    _, mdp, _ = system(SpanTask, [tree("(S (X a))")])
    words, label = MAX_DEPTH + 50, FIRST_LABEL + 1
    example = Example(Sentence(["w"] * words))
    path = [SHIFT, FIRST_LABEL] * words + [COMBINE, label] * (words - 1)
    [output] = replay(mdp, [example], [path])
    assert output == tuple(("S", start, words) for start in range(MAX_DEPTH))
    text = to_text(output, example.sentence)
    assert tree(text).gold == output
    assert nltk.Tree.fromstring(text) == to_nltk(output, example.sentence)


@pytest.mark.parametrize(
    ("task", "actions", "third_state"),
    [
        (
            SpanTask,
            "SHIFT LABEL(NP) SHIFT LABEL(S VP) COMBINE LABEL(S)",
            "[Fog] [lifts] |",
        ),
        (TopDownTask, "LABEL(S) SPLIT(1) LABEL(NP) LABEL(S VP)", "(1, 2) [lifts]"),
        (
            RnngTask,
            "NT(S) NT(NP) SHIFT REDUCE NT(S) NT(VP) SHIFT REDUCE REDUCE REDUCE",
            "(S (NP Fog | lifts",
        ),
        (
            InOrderTask,
            "SHIFT NT(NP) REDUCE NT(S) SHIFT NT(VP) REDUCE NT(S) REDUCE REDUCE FINISH",
            "Fog | lifts",
        ),
    ],
)
def test_derivations_are_the_papers(task, actions, third_state):
    example = tree("(S (NP (NN Fog)) (S (VP (VBZ lifts))))")
    _, mdp, oracle = system(task, [example])
    state, names, states = mdp.start([example.sentence]), [], []
    for action in oracle.path(example):
        names.append(mdp.action_name(state, 0, action))
        mdp.advance(state, state.example + action)
        states.append(mdp.describe(state, 0, example.sentence))
    assert (" ".join(names), states[2]) == (actions, third_state)
