"""The gold path of each system. Arrays are indexed by word, as in `projectivity`."""

import numpy as np

from spg import Example, Ints, Oracle, compiled
from spg_dep import arc_eager, arc_standard
from spg_dep.projectivity import head_array, in_order, lifted
from spg_dep.system import ANY, NONE, TransitionSystem
from spg_dep.tree import BLANK, UNKNOWN, DependencyTree


class StaticOracle(Oracle):
    def __init__(self, system: TransitionSystem) -> None:
        self.system = system
        self.lifts = not isinstance(system, arc_standard.Swap)
        self._follow = _standard_path if system.root_on_stack else _eager_path

    def path(self, example: Example) -> Ints:
        system = self.system
        head, label = self.target(example.gold)
        # A label that the model lacks cannot be built, so the commonest legal one stands in.
        stand_in = np.where(head == 0, system.on_root.argmax(), system.on_word.argmax())
        label = np.where(label < 0, stand_in, label)
        return self._follow(head, label + system.first_left, label + system.first_right)

    def reachable(self, example: Example) -> bool:
        head, label = self.target(example.gold)
        return tuple(head[1:]) == example.gold.heads and NONE not in label[1:]

    def target(self, tree: DependencyTree) -> tuple[Ints, Ints]:
        """The nearest heads that the system can build, and the labels; NONE where illegal."""
        system, head = self.system, head_array(tree.heads)
        if UNKNOWN in tree.heads:  # A label that only arcs from ROOT have gives its head away.
            head[1:][(head[1:] == UNKNOWN) & np.isin(tree.labels, system.root_only)] = 0
        if not system.many_roots and np.count_nonzero(head == 0) > 1:
            first, *others = np.flatnonzero(head == 0)
            head[others] = first
        if self.lifts and UNKNOWN not in tree.heads:
            head = lifted(head)
        arcs = zip(tree.labels, (head[1:] == 0).tolist(), strict=True)
        numbers = (ANY if arc[0] == BLANK else system.label_numbers.get(arc, NONE) for arc in arcs)
        return head, np.array([NONE, *numbers])


def root_words(tree: DependencyTree) -> list[bool]:
    """Which words a gold path may attach to ROOT. With several roots, lifting can add some."""
    if tree.heads.count(0) == 1 or UNKNOWN in tree.heads:
        return [head == 0 for head in tree.heads]
    return (lifted(head_array(tree.heads))[1:] == 0).tolist()


@compiled
def _standard_path(head: Ints, left: Ints, right: Ints) -> Ints:
    """Arc-standard, with lazy swaps (Nivre, Kuhlmann & Hall 2009) if arcs cross.

    `left[word]` and `right[word]` are the actions that attach the word with its label.
    """
    rank = in_order(head)[0]
    component = np.arange(len(head))
    # A first pass without swaps leaves the maximal projective components.
    for swaps in (False, True):
        missing = np.bincount(head[1:], minlength=len(head))
        stack, buffer = [0], list(range(len(head) - 1, 0, -1))
        actions, attached = [arc_standard.SHIFT][:0], stack[:0]
        while True:
            top, second = stack[-1], stack[-2] if len(stack) > 1 else NONE
            if second > 0 and head[second] == top and missing[second] == 0:
                actions.append(left[second])
                attached.append(stack.pop(-2))
                missing[top] -= 1
            elif second >= 0 and head[top] == second and missing[top] == 0:
                actions.append(right[top])
                attached.append(stack.pop())
                missing[second] -= 1
            elif (
                swaps
                and second > 0
                and rank[top] < rank[second]
                and (not buffer or component[top] != component[buffer[-1]])
            ):
                actions.append(arc_standard.SWAP)
                buffer.append(stack.pop(-2))
            elif buffer:
                actions.append(arc_standard.SHIFT)
                stack.append(buffer.pop())
            else:
                break
        if len(stack) == 1:
            break
        for word in attached[::-1]:
            component[word] = component[head[word]]
    return np.array(actions)


@compiled
def _eager_path(head: Ints, left: Ints, right: Ints) -> Ints:
    """It reduces late: only when the buffer's front has an arc to a deeper word."""
    stack, actions = [0][:0], [0][:0]
    left_missing = np.zeros(len(head), np.int64)
    for word in range(1, len(head)):
        left_missing[head[word]] += word < head[word]
    for front in range(1, len(head)):
        looks_left = 0 < head[front] < front
        while left_missing[front] or (looks_left and stack[-1] != head[front]):
            top = stack.pop()
            actions.append(left[top] if head[top] == front else arc_eager.REDUCE)
            left_missing[front] -= head[top] == front
        actions.append(right[front] if looks_left else arc_eager.SHIFT)
        stack.append(front)
    for top in stack[::-1]:
        actions.append(arc_eager.REDUCE if head[top] else right[top])
    return np.array(actions)
