"""Action costs from any state. They count wrong labelled arcs against the projectivised tree."""

import numpy as np

from spg import Bools, DynamicOracle, Example, Floats, Ints, compiled
from spg_dep import arc_eager, arc_standard
from spg_dep.partial import GuidingOracle
from spg_dep.scores import AttachmentScores
from spg_dep.system import ANY, NONE, Configuration
from spg_dep.tree import DependencyTree

_NEVER = 1 << 20
_ATTACHED, _STACKED, _BUFFERED = range(3)


class _CostOracle(GuidingOracle, DynamicOracle[Configuration]):
    def loss(self, output: DependencyTree, example: Example) -> float:
        _, right, judged = AttachmentScores(subtypes=True).count(output, example)
        return judged - right


class ArcStandardOracle(_CostOracle):
    """Exact for projective trees, after Goldberg, Sartorio & Satta (2014)."""

    def costs(self, state: Configuration, targets: tuple[Ints, Ints]) -> Floats:
        legal = self.system.legal(state)
        return _standard_costs(state.arrays, legal, *targets, self.system.many_roots)


class SwapOracle(GuidingOracle):
    """It has no dynamic oracle. A tree with gaps is completed as arc-standard would."""

    def costs(self, state: Configuration, targets: tuple[Ints, Ints]) -> Floats:
        legal = np.ascontiguousarray(np.delete(self.system.legal(state), arc_standard.SWAP, axis=1))
        costs = _standard_costs(state.arrays, legal, *targets, self.system.many_roots)
        return np.insert(costs, arc_standard.SWAP, np.inf, axis=1)


class ArcEagerOracle(_CostOracle):
    """Goldberg & Nivre (2012). It is approximate here, as UNSHIFT can win some lost arcs back."""

    def costs(self, state: Configuration, targets: tuple[Ints, Ints]) -> Floats:
        return _eager_costs(state.arrays, self.system.legal(state), *targets)


@compiled
def _fill_arcs(costs: Floats, others_lost: int, own_lost: bool, label: int) -> None:
    """The costs of one arc's labels. `label` is the gold one if the head is right, else NONE."""
    costs[:] = others_lost + (own_lost or label != NONE)
    if label == ANY:
        costs[:] = others_lost
    elif label != NONE:
        costs[label] = others_lost


@compiled
def _subtract_least(costs: Floats, legal: Bools) -> None:
    least = _NEVER
    for action in range(len(costs)):
        if legal[action]:
            least = min(least, int(costs[action]))
    for action in range(len(costs)):
        costs[action] -= least


@compiled
def _standard_costs(
    state: Configuration, legal: Bools, gold_heads: Ints, gold_labels: Ints, many_roots: bool
) -> Floats:
    example, depth, buffered = state.example, state.depth, state.buffered
    costs = np.zeros(legal.shape, np.float32)
    first_right = 1 + legal.shape[1] // 2
    for row in range(len(example)):
        if depth[row] < 2:
            continue
        head, label = gold_heads[example[row]], gold_labels[example[row]]
        end = state.buffer[row, 0] + 1 if buffered[row] else 1
        front = end - buffered[row]
        words = np.empty(depth[row] + 1, np.int64)
        for place in range(depth[row]):
            words[place] = state.stack[row, place]
        second, top = words[-3], words[-2]

        if buffered[row]:
            words[-1] = front
            costs[row, arc_standard.SHIFT] = _least_loss(words, front + 1, end, head, many_roots)
        if second or many_roots or not buffered[row]:
            rest = _least_loss(words[:-2], front, end, head, many_roots)
            gold = label[top] if head[top] == second else NONE
            _fill_arcs(costs[row, first_right:], rest, True, gold)
        if second:
            words[-3] = top
            rest = _least_loss(words[:-2], front, end, head, many_roots)
            gold = label[second] if head[second] == top else NONE
            _fill_arcs(costs[row, 1:first_right], rest, True, gold)
        _subtract_least(costs[row], legal[row])
    return costs


@compiled
def _least_loss(stack: Ints, front: int, end: int, head: Ints, many_roots: bool) -> int:
    """The fewest wrong heads among the stack's words and the buffer's, which are front to end."""
    if len(stack) == 1:  # Only ROOT: the buffer is empty, or each of its words may be a root.
        return _orphans(np.arange(front, end), front, head)

    # A buffer word can be attached without loss, unless a stack word lies below it in the gold
    # tree or its own head has left the buffer.
    place = np.zeros(len(head), np.int8)
    place[front:end] = _BUFFERED
    for word in stack[1:]:
        place[word] = _STACKED
    marked = np.zeros(len(head), np.bool_)
    for word in stack[1:]:
        while word > 0 and place[word] != _ATTACHED and not marked[word]:
            marked[word] = True
            word = head[word]
    left = stack[1:-1][::-1]
    right = np.array([w for w in range(front, end) if marked[w] or not front <= head[w] < end])

    # least[i, j, h]: i words of `left` and j of `right` are in one tree, headed by `words[h]`.
    words = np.concatenate((stack[-1:], left, right))
    first_right = 1 + len(left)
    best = _NEVER
    least = np.full((2, len(right) + 1, len(words)), _NEVER, np.int64)
    least[0, 0, 0] = 0
    for i in range(len(left) + 1):
        now, later = least[i % 2], least[1 - i % 2]
        later[:] = _NEVER
        for j in range(len(right) + 1):
            closes = i == len(left) and (many_roots or j == len(right))
            rest = _orphans(right[j:], right[j] if j < len(right) else end, head) if closes else 0
            for h in range(first_right + j):
                loss, above = now[j, h], words[h]
                if loss == _NEVER:
                    continue
                if i < len(left):
                    _merge(later[j], loss, h, above, 1 + i, left[i], head)
                if j < len(right):
                    _merge(now[j + 1], loss, h, above, first_right + j, right[j], head)
                if closes:
                    best = min(best, loss + (head[above] != 0) + rest)
    return best


@compiled
def _merge(least: Ints, loss: int, h: int, above: int, y: int, word: int, head: Ints) -> None:
    """The tree headed by `above` takes in a word, as a dependent or as its new head."""
    least[h] = min(least[h], loss + (head[word] != above))
    least[y] = min(least[y], loss + (head[above] != word))


@compiled
def _orphans(words: Ints, front: int, head: Ints) -> int:
    """How many of the words have a gold head that is neither ROOT nor at `front` or later."""
    count = 0
    for word in words:
        count += head[word] != 0 and head[word] < front
    return count


@compiled
def _eager_costs(state: Configuration, legal: Bools, gold_heads: Ints, gold_labels: Ints) -> Floats:
    example, stack, depth, buffered = state.example, state.stack, state.depth, state.buffered
    costs = np.zeros(legal.shape, np.float32)
    first_right = (arc_eager.FIRST_LEFT + legal.shape[1]) // 2
    for row in range(len(example)):
        if depth[row] == 0:
            continue
        head, label = gold_heads[example[row]], gold_labels[example[row]]
        stacked, top = stack[row, : depth[row]], stack[row, depth[row] - 1]
        lefts, rights = costs[row, arc_eager.FIRST_LEFT : first_right], costs[row, first_right:]
        if buffered[row] == 0:
            # ROOT(label) loses the top word's arcs to the stack; UNSHIFT loses its being root.
            on_stack, below = _stack_arcs(top, stacked[:-1], state.head[row], head)
            costs[row, arc_eager.UNSHIFT] = head[top] == 0 and below == 0
            _fill_arcs(rights, below, on_stack, label[top] if head[top] == 0 else NONE)
        else:
            front = state.buffer[row, buffered[row] - 1]
            ahead = 0
            for word in state.buffer[row, : buffered[row]]:
                ahead += head[word] == top
            on_stack, below = _stack_arcs(front, stacked, state.head[row], head)
            costs[row, arc_eager.SHIFT] = on_stack + below
            costs[row, arc_eager.REDUCE] = ahead

            # After the flag is set, a word can only look for its head down the stack.
            if state.emptied[row]:
                top_has_hope = _stack_arcs(top, stacked, state.head[row], head)[0]
                front_has_hope = on_stack
            else:
                top_has_hope, front_has_hope = head[top] > front, on_stack or head[front] > front
            gold = label[top] if head[top] == front else NONE
            _fill_arcs(lefts, ahead, top_has_hope or head[top] == 0, gold)
            gold = label[front] if head[front] == top else NONE
            _fill_arcs(rights, below, front_has_hope or head[front] == 0, gold)
        _subtract_least(costs[row], legal[row])
    return costs


@compiled
def _stack_arcs(word: int, stacked: Ints, built: Ints, head: Ints) -> tuple[bool, int]:
    """Whether a word's gold head is on the stack, and how many headless dependents it has there."""
    on_stack, dependents = False, 0
    for other in stacked:
        on_stack |= head[word] == other
        dependents += head[other] == word and built[other] == NONE
    return on_stack, dependents
