"""What a plain task's network must know in advance: its actions, its slots and its symbols."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from numbers import Integral, Number
from random import Random
from typing import Any

from spg.core.errors import SpgError
from spg.core.example import NO_WORD, Example
from spg.core.optional import has
from spg.core.values import immutable
from spg.plain.candidates import CandidateMDP, adapter
from spg.plain.mdp import PlainMDP
from spg.plain.oracle import naming
from spg.plain.rules import Rules, has_numbers, oracle_target

_RANDOM_WALKS = 200
"""Beside the gold paths, to meet the features that only mistakes lead to."""


def take_inventory(task: Rules, examples: Sequence[Example]) -> dict[str, Any]:
    inventory: dict[str, Any] = {
        "actions": [],
        "token_slots": 0,
        "feature_slots": 0,
        "features": [],
    }
    if all(example.sentence.words == (NO_WORD,) for example in examples):
        inventory |= {"wordless": True, "pointers": False}
    inventory["actions"] = _named_actions(adapter(task, inventory), task.actions, examples)
    mdp = adapter(task, inventory)
    task = mdp.task

    for example in examples:
        sentence, value = example.sentence, task.start(example.sentence)
        if not task.finished(sentence, value):
            inventory["token_slots"] = len(mdp.listed("observe", task.observe(sentence, value)))
            inventory["feature_slots"] = len(mdp.listed("features", task.features(sentence, value)))
            break
    else:
        raise mdp.mistake("finished", "is true of every start state, so there is nothing to learn")
    if not inventory["token_slots"]:
        raise mdp.mistake("observe", "returned no position; the policy must look at some word")
    if inventory["feature_slots"] or has(task, "describe_candidate"):
        seen = {
            _symbol(mdp, feature)
            for feature in _features(mdp, examples, inventory)
            if feature is not None
        }
        inventory["features"] = list(dict.fromkeys([*map(str, mdp.names), *sorted(seen)]))
    if has(task, "describe_candidate") and not inventory.get("candidate_slots"):
        raise mdp.mistake(
            "describe_candidate", "gave no position; a candidate needs one, if only None"
        )
    if has_numbers(task):
        from spg.rollout.baselines import number_scales  # It brings in torch.

        sentences = [example.sentence for example in examples]
        inventory["scales"] = number_scales(adapter(task, inventory | {"scales": {}}), sentences)
    return inventory


def _symbol(mdp: PlainMDP, feature: Any) -> str:
    items = feature if isinstance(feature, tuple | list) else [feature]
    if any(isinstance(item, Number) and not isinstance(item, Integral) for item in items):
        method = "describe_candidate or features" if isinstance(mdp, CandidateMDP) else "features"
        raise mdp.mistake(
            method,
            f"returned {feature!r:.60}, and each value would be a symbol of its own; return it "
            "from `numbers` or `action_numbers`, or round it to an int",
        )
    return str(feature)


def _features(
    mdp: PlainMDP, examples: Sequence[Example], inventory: dict[str, Any]
) -> Iterator[Any]:
    """The symbols of states and of their candidates, whose slots it notes in the inventory."""
    for sentence, value, legal in _visited(mdp, examples):
        yield from mdp.listed("features", mdp.task.features(sentence, value))
        if isinstance(mdp, CandidateMDP) and has(mdp.task, "describe_candidate"):
            actions = mdp.candidates_among(legal)
            for pair in zip(*mdp.described(repeat(sentence), repeat(value), actions), strict=True):
                positions, symbols = (mdp.listed("describe_candidate", own) for own in pair)
                inventory.setdefault("candidate_slots", len(positions))
                inventory.setdefault("candidate_feature_slots", len(symbols))
                yield from symbols


def _named_actions(mdp: PlainMDP, declared: Any, examples: Sequence[Example]) -> list[Any]:
    task, title = mdp.task, type(mdp.task).__name__
    if isinstance(declared, str):
        raise SpgError(f"{title}.actions must be a list of names, not {declared!r}")
    # A set's order differs between processes, and would change the model.
    declared = immutable(declared if isinstance(declared, set | frozenset) else tuple(declared))
    task.actions = declared
    method = "actions_for" if has(task, "actions_for") else "gold_actions"
    found: dict[str, Any] = {}
    for example in examples:
        if example.gold is None and method == "gold_actions":
            continue
        with naming(example):
            actions = mdp.listed(
                method, task.actions_for(example.sentence, oracle_target(task, example))
            )
        found.update((repr(action), action) for action in immutable(tuple(actions)))

    learned = [found[text] for text in sorted(found)]
    if task.pointers:
        learned = [action for action in learned if type(action) is not int]
    elif isinstance(mdp, CandidateMDP) and method == "gold_actions":  # A number picks a candidate.
        learned = [action for action in learned if _is_text(action)]
    for action in (*declared, *learned):
        if not _is_name(action) or (task.pointers and isinstance(action, int | float)):
            kinds = "a string" if task.pointers else "a string, a number"
            raise SpgError(
                f"{title} has the action {action!r:.60}; a name must be {kinds} or a tuple of such"
            )
    names = list(dict.fromkeys([*declared, *learned]))
    if not (names or mdp.pointers or isinstance(mdp, CandidateMDP)):
        raise SpgError(
            f"{title} has no actions; list them in `actions`, write `gold_actions` or "
            "`actions_for` or `action_numbers`, or set pointers = True for an input with tokens"
        )
    return names


def _is_text(action: Any) -> bool:
    return all(map(_is_text, action)) if type(action) is tuple else type(action) is str


def _is_name(action: Any) -> bool:
    """Whether it comes back from JSON as it went in."""
    if type(action) is tuple:
        return all(part is None or _is_name(part) for part in action)
    return type(action) in (str, int, float, bool)


def _visited(mdp: PlainMDP, examples: Sequence[Example]) -> Iterator[tuple[Any, Any, Any]]:
    """The states along gold paths and random ones. A fault is left for rollouts to report."""
    task, rng = mdp.task, Random(0)
    has_gold = has(task, "gold_actions") and all(e.gold is not None for e in examples)
    walks = [(example, True) for example in examples if has_gold]
    walks += [(example, False) for example in examples[: _RANDOM_WALKS if has_gold else None]]
    for example, on_gold in walks:
        with naming(example):
            sentence = example.sentence
            script = iter(
                task.gold_actions(sentence, oracle_target(task, example)) if on_gold else ()
            )
            value = task.start(sentence)
            for _ in range(mdp.step_limit(len(sentence))):
                if task.finished(sentence, value):
                    break
                yield sentence, value, (legal := mdp.listed("legal", task.legal(sentence, value)))
                if not legal:
                    break
                if (action := next(script, None)) not in legal:
                    action = rng.choice(legal if legal is mdp.names else sorted(legal, key=repr))
                value = mdp.next_value(sentence, value, action)
            else:
                return
