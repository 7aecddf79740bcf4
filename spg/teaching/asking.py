"""`spg.ask`: put questions to a person or to a gold file, and append the answers to a file."""

import json
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, Literal

from attrs import frozen
from filelock import FileLock, Timeout

from spg.console import log
from spg.core.errors import SpgError
from spg.core.example import Example
from spg.core.parts import Part
from spg.core.settings import setting
from spg.data.feedback import ACCEPT, IGNORE, REJECT, identity, read_judgements, record_of
from spg.data.files import as_path
from spg.model.model import Model
from spg.model.network import with_gold_of
from spg.model.questions import MAX_QUESTIONS, Question, Questions
from spg.model.scoring import configured, reported_examples
from spg.model.storage import load
from spg.options import build, fields_of
from spg.teaching.terminal import Answers, Terminal, keyboard

_FIRST_SEARCH_SECONDS = 2.0


@frozen
class AskOptions:
    questions: int = setting(100, "how many to ask", minimum=1, maximum=MAX_QUESTIONS)
    answers_from: str | None = setting(None, "an annotated file that answers in a person's place")
    unanswered: bool = setting(False, "only write the questions, for something else to answer")
    layer: str = setting("", "ask about a companion, such as upos, and not the task's own output")
    order: Literal["doubt", "random"] = setting("doubt", "what the model doubts, or any prediction")
    seed: int = setting(1, "the seed of the choice among equal questions", minimum=0)


def ask(
    model: Model | str | Path, source: str | Path, feedback: str | Path, **settings: Any
) -> int:
    """Ask about a file, a folder or "-", and return how many questions were answered or written.

    `settings` are the flags of `spg ask`, with underscores.
    """
    options = build(AskOptions, settings)
    if options.answers_from and options.unanswered:
        raise SpgError("pass --answers-from or --unanswered, not both")
    model = model if isinstance(model, Model) else load(model)
    task, reading = configured(
        model.task, {k: v for k, v in settings.items() if k not in fields_of(AskOptions)}
    )
    examples = reported_examples(source, task.format(), reading, False, model.splitter)
    with ExitStack() as cleanup:
        needs_person = not (options.answers_from or options.unanswered)
        terminal = cleanup.enter_context(keyboard()) if needs_person else None
        file = cleanup.enter_context(_appending(as_path(feedback, "the feedback file")))
        asked = read_judgements(feedback, task)
        questions = Questions(
            model.network, options.questions, asked, options.layer, options.order, options.seed
        )
        if terminal:
            done = _converse(terminal, questions, examples, file, options.questions)
        else:
            lines: Callable[[Question], list[dict[str, Any]]] = partial(_unanswered, questions)
            if options.answers_from:
                gold = list(reported_examples(options.answers_from, task.format(), reading))
                gold = list(with_gold_of(model.network.heads[options.layer].companion, gold))
                examples, lines = _simulated(questions, examples, gold)
            list(questions.search(examples))
            chosen = list(islice(iter(questions.best, None), options.questions))
            _append(file, [record for question in chosen for record in lines(question)])
            done = len(chosen)
    log.info(f"{done:,} questions were added to {feedback}")
    return done


def _converse(
    terminal: Terminal,
    questions: Questions,
    examples: Iterator[Example],
    file: IO[bytes],
    wanted: int,
) -> int:
    """The search goes on in a thread while the person reads."""
    progress, stop = threading.Event(), threading.Event()

    def search() -> None:
        for _ in questions.search(examples):
            progress.set()
            if stop.is_set():
                return

    def upcoming() -> Question | None:
        while True:
            was_done = searching.done()
            if was_done:
                searching.result()
            if (question := questions.best()) or was_done:
                return question
            progress.wait(0.05)
            progress.clear()

    answered: list[tuple[Question, int]] = []
    again: list[Question] = []
    with ThreadPoolExecutor(1) as pool, ExitStack() as cleanup:
        cleanup.callback(stop.set)
        wait([searching := pool.submit(search)], _FIRST_SEARCH_SECONDS)
        while len(answered) < wanted and (question := again.pop() if again else upcoming()):
            reply = terminal.reply(question, questions, f"Question {len(answered) + 1} of {wanted}")
            if reply == "quit":
                break
            if reply != "undo":
                answered.append((question, _append(file, _records(question, reply))))
                continue
            again.append(question)
            if answered:
                last, size = answered.pop()
                file.truncate(size)
                again.append(last)
    return len(answered)


def _unanswered(questions: Questions, question: Question) -> list[dict[str, Any]]:
    return [questions.record(question)]


def _simulated(
    questions: Questions, examples: Iterator[Example], gold: Sequence[Example]
) -> tuple[Iterator[Example], Callable[[Question], list[dict[str, Any]]]]:
    """The inputs that gold has, and what a person who knew gold would answer with one key."""
    right: dict[str, set[Part]] = defaultdict(set)
    gapped = {identity(e.sentence): e.constraint for e in gold if e.constraint}
    for example in gold:
        right[identity(example.sentence)].update(
            questions.task.parts(example.sentence, example.gold)
        )

    def known() -> Iterator[Example]:
        example = None
        for example in (e for e in examples if identity(e.sentence) in right):
            yield example
        if example is None:
            raise SpgError("--answers-from has none of the input's sentences")

    def lines(question: Question) -> list[dict[str, Any]]:
        name, first, slot = identity(question.sentence), question.parts[0], questions.task.slot
        filled = {slot(part) for part in right[name] if "_" not in part}
        is_gap = question.is_choice and slot(first) not in filled
        if is_gap or (name in gapped and not gapped[name].settles(first)):
            return _records(question, [(first, IGNORE)])
        answers = [(part, ACCEPT) for part in question.parts if part in right[name]][:1]
        return _records(question, answers or [(part, REJECT) for part in question.parts])

    return known(), lines


def _records(question: Question, answers: Answers) -> list[dict[str, Any]]:
    return [record_of(question.sentence, question.layer, *answer) for answer in answers]


@contextmanager
def _appending(path: Path) -> Iterator[IO[bytes]]:
    """It is locked, since undoing an answer cuts the file back."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with (
            FileLock(path.with_name(f".{path.name}.lock"), timeout=0),
            path.open("a+b", buffering=0) as file,
        ):
            file.seek(0)
            if file.read(4).lstrip(b"\xef\xbb\xbf \t\r\n")[:2] not in (b"", b"{", b'{"', b"{ "):
                raise SpgError(
                    f"{path} is not a feedback file in plain UTF-8, so it cannot be added to"
                )
            yield file
    except Timeout:
        raise SpgError(
            f"another process is adding to {path}; use a file of your own, and join them"
        ) from None


def _append(file: IO[bytes], records: Sequence[dict[str, Any]]) -> int:
    """All of the lines reach the disk, or none. Returns the size that the file had."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - 1, 0))
    text = "\n" * (file.read(1) not in (b"", b"\n"))
    text += "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    try:
        data = memoryview(text.encode())
        while data:
            data = data[file.write(data) :]
        os.fsync(file.fileno())
    except BaseException:
        file.truncate(size)
        raise
    return size
