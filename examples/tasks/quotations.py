"""Who says each quotation of a story? It has a field, documents, candidates and a history."""

import random

import spg

NAMES = "Ada Bruno Clara Dov Elif Femi".split()


class Quotations(spg.PlainTask):
    """A state is the speakers so far, each as the position of the latest mention of the name."""

    name = "quotations"
    reads_documents = True
    input_fields = {"kind": "word"}  # noqa: RUF012
    actions = ("NOBODY",)
    max_candidates = 4

    @classmethod
    def defaults(cls, encoder, algo):
        return {"history": True}

    def quotes(self, sentence):
        return [i for i, kind in enumerate(sentence.fields["kind"]) if kind == "quote"]

    def start(self, sentence):
        return ()

    def finished(self, sentence, state):
        return len(state) == len(self.quotes(sentence))

    def legal(self, sentence, state):
        quote, kinds = self.quotes(sentence)[len(state)], sentence.fields["kind"]
        latest = {sentence.words[i]: i for i in range(quote) if kinds[i] == "name"}
        return ["NOBODY", *sorted(latest.values())[-self.max_candidates :]]

    def advance(self, sentence, state, action):
        return (*state, action)

    def observe(self, sentence, state):
        return [self.quotes(sentence)[len(state)]]

    def describe_candidate(self, sentence, state, action):
        distance = self.observe(sentence, state)[0] - action
        spoke = [speaker == sentence.words[action] for speaker in self.output(sentence, state)]
        return [action], [min(distance // 3, 4), *(False, False, *spoke)[-2:]]

    def output(self, sentence, state):
        return [speaker if speaker == "NOBODY" else sentence.words[speaker] for speaker in state]

    def score(self, output, gold):
        return sum(mine == right for mine, right in zip(output, gold, strict=True))

    def gold_actions(self, sentence, gold):
        for done, speaker in enumerate(gold):
            offered = self.legal(sentence, gold[:done])
            yield dict(zip(self.output(sentence, offered), offered, strict=True))[speaker]

    def examples(self):
        rng = random.Random(0)
        for _ in range(200):
            first, second, third = rng.sample(NAMES, 3)
            lines = [[first, "asked", second, rng.choice(["near", "behind"]), third, "."]]
            lines += [
                ["“", rng.choice(["Why", "Well", "No"]), "”"] for _ in range(rng.randint(1, 5))
            ]
            words = [word for line in lines for word in line]
            kinds = ["name" if w in NAMES else "quote" if w == "“" else "-" for w in words]
            gold = [(first, second)[turn % 2] for turn in range(len(lines) - 1)]
            yield spg.Sentence.document(lines, fields={"kind": kinds}), gold
