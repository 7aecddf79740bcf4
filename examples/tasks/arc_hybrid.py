"""Arc-hybrid parsing (Kuhlmann et al. 2011). ROOT stands after the last word."""

import spg
import spg_dep


class ArcHybrid(spg.PlainTask):
    name = "arc_hybrid"
    format, metric = spg_dep.DependencyFormat, spg_dep.AttachmentScores
    sample = staticmethod(spg_dep.sample_corpus)

    def start(self, sentence):
        return (), 0, {}  # The stack, the buffer's front, and each word's head and label.

    def finished(self, sentence, state):
        return len(state[2]) == len(sentence)

    def legal(self, sentence, state):
        depth, unread = len(state[0]), state[1] < len(sentence)
        allowed = {"SHIFT": unread, "LEFT": depth and (unread or depth == 1), "RIGHT": depth > 1}
        return [action for action in self.actions if allowed[action[0]]]

    def advance(self, sentence, state, action):
        stack, front, arcs = state
        if action[0] == "SHIFT":
            return (*stack, front), front + 1, arcs
        head = front if action[0] == "LEFT" else stack[-2]
        return stack[:-1], front, arcs | {stack[-1]: ((head + 1) % (len(sentence) + 1), action[1])}

    def observe(self, sentence, state):
        return (None, None, None, *state[0], state[1])[-4:]

    def output(self, sentence, state):
        return spg_dep.DependencyTree(*zip(*map(state[2].get, range(len(sentence))), strict=True))

    def score(self, output, gold):
        arcs = zip(output.heads, gold.heads, output.labels, gold.labels, strict=True)
        return sum(head == true_head and label == true for head, true_head, label, true in arcs)

    def nearest_reachable(self, sentence, gold):
        return spg_dep.projectivised(gold) if gold.heads.count(0) == 1 else None

    def gold_actions(self, sentence, gold):
        stack, heads = [], (None, *gold.heads)
        for front in (*range(1, len(heads)), 0):
            waiting = heads[front:] if front else ()  # These have a dependent in the buffer.
            while stack and (s := stack[-1]) not in waiting and heads[s] in (front, *stack[-2:-1]):
                yield "LEFT" if heads[stack.pop()] == front else "RIGHT", gold.labels[s - 1]
            stack.append(front)
            yield from [("SHIFT",)] * (front > 0)
