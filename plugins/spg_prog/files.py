"""Questions in JSON Lines, or in the layout of WikiTableQuestions."""

import hashlib
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import spg
from spg.data import cache_folder, read_lines
from spg_prog.answers import expected
from spg_prog.questions import Question, question_of
from spg_prog.tables import Table

_SHAPE = '{"question": "who won in 1990?", "table": "cups.csv", "answer": ["Ghent"]}'
_RELEASE_HEADER = "id\tutterance\tcontext\ttargetValue"
_ESCAPES = {r"\n": "\n", r"\p": "|", "\\\\": "\\"}


class _ReleaseLine(spg.Block):
    """A line of one of the corpus's own files."""


class QuestionFormat(spg.JsonLines):
    """It writes JSON Lines, whichever it read.

    Predictions are scored in step with their gold file, and may lie far from its tables. Formats
    that share `latest` therefore pass on the last table that one of them read, by its name.
    """

    layouts = "JSON Lines, or the TSV files of WikiTableQuestions"

    def __init__(self, latest: dict[str, Table]) -> None:
        super().__init__()
        self._latest = latest
        self.roles = ("question", "table", "answer")
        self._table, self._canonical = lru_cache(4096)(_table), cache(_canonical)

    def recognises(self, head: Sequence[str]) -> bool:
        return True

    def split(
        self, path: str, lines: Iterable[spg.Line], options: spg.ReadOptions
    ) -> Iterator[spg.Block]:
        lines = iter(lines)
        first = next(lines, spg.Line(1, ""))
        if first.text.startswith(_RELEASE_HEADER):
            return (_ReleaseLine(path, [line]) for line in lines if line.text.strip())
        return super().split(path, chain([first], lines), options)

    def parse(self, block: spg.Block, options: spg.ReadOptions, gold: bool) -> spg.Example:
        folder, canonical = Path(block.path).absolute().parent, None
        if is_release := isinstance(block, _ReleaseLine):
            record, folder = _release_record(block), folder.resolve().parent
            canonical = self._canonical(folder).get(record["id"])
        else:
            record = self.record(block, _SHAPE)
        keys = {key.strip().lower(): key for key in record} | options.named()
        text, name, answer = (record.get(str(keys.get(role))) for role in self.roles)
        try:
            if not (isinstance(text, str) and isinstance(name, str | list)):
                raise spg.SpgError(f'"question" and "table" must be strings, as in {_SHAPE}')
            predicted = _prediction(record) if gold else None
            if isinstance(name, list):
                table = Table.from_rows(name)
            elif predicted and name in self._latest and not (folder / name).exists():
                table = self._latest[name]
            else:
                self._latest.clear()
                table = self._latest[name] = self._table(folder, name, is_release, options.encoding)
            sentence = Question(text, table).sentence
            is_judged = gold and (answer is not None or not predicted)
            items = expected(_answer_texts(answer), canonical) if is_judged else ()
        except spg.SpgError as error:
            raise block.error(block.location.line, str(error)) from None
        return spg.Example(sentence, predicted, block.location, record, answer=items)

    def filled(self, example: spg.Example, output: Any) -> dict[str, Any]:
        inputs = example.source or question_of(example.sentence).tolist()
        record = {key: value for key, value in inputs.items() if key != "doubts"}
        return record | presented(output, example.sentence)


def presented(output: Any, sentence: spg.Sentence) -> dict[str, Any]:
    """The query, with what SQLite gives for it."""
    result, doubts = question_of(sentence).table.answer(output["sql"])
    return {"sql": output["sql"], "result": result} | ({"doubts": doubts} if doubts else {})


def release_splits(folder: Path) -> spg.Splits | None:
    """The corpus's first random split, if the folder has the release or its tar file."""
    for train in sorted(folder.glob("**/random-split-1-train.tsv")):
        return spg.Splits([train], [train.with_name("random-split-1-dev.tsv")])
    for archive in sorted(folder.glob("WikiTableQuestions*.tar*")):
        target = cache_folder() / "wtq" / hashlib.sha256(archive.read_bytes()).hexdigest()[:12]
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                _unpack(archive, Path(scratch, "all").resolve())
                Path(scratch, "all").rename(target)
        return release_splits(target)
    return None


def _unpack(archive: Path, folder: Path) -> None:
    """Only plain files, and only into the folder. Python 3.11.2 has no filter for that."""
    import tarfile

    folder.mkdir()
    try:
        with tarfile.open(archive) as tar:
            for member in filter(tarfile.TarInfo.isfile, tar):
                path = (folder / member.name).resolve()
                if path.is_relative_to(folder) and (file := tar.extractfile(member)):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(file.read())
    except (tarfile.TarError, EOFError):
        raise spg.SpgError(f"{archive} is not a whole tar file; download it again") from None


def _prediction(record: dict[str, Any]) -> dict[str, Any] | None:
    """The output that `filled` put in a record, for `spg score`."""
    sql, result = record.get("sql"), record.get("result")
    if isinstance(sql, str) and isinstance(result, list):
        return {"sql": sql, "value": tuple(map(str, result))}
    return None


def _answer_texts(answer: Any) -> list[str]:
    items = answer if isinstance(answer, list) else [answer]
    if not items or not all(isinstance(item, str | int | float) for item in items):
        raise spg.SpgError(f'"answer" must be a string, a number or a list of them, as in {_SHAPE}')
    return list(map(str, items))


def _table(folder: Path, name: str, is_release: bool, encoding: str | None) -> Table:
    try:
        path = (folder / name.replace("\\", "/")).resolve()
        path = path.with_suffix(".tsv").resolve() if is_release else path
        is_there = path.is_relative_to(folder.resolve()) and path.is_file()
    except (OSError, ValueError, RuntimeError):
        is_there = False
    if not is_there:
        raise spg.SpgError(f"the table {name!r:.100} must be a file within {folder}")
    if not is_release:
        return Table.read(path, encoding)
    header, *rows = (map(_unescaped, line.text.split("\t")) for line in read_lines(path))
    return Table(list(header), map(list, rows))


def _release_record(block: spg.Block) -> dict[str, Any]:
    if len(cells := block.lines[0].text.split("\t")) < 4:
        raise block.error(block.location.line, f"the line needs the columns {_RELEASE_HEADER!r}")
    name, question, table = map(_unescaped, cells[:3])
    return {"id": name, "question": question, "table": table, "answer": _listed(cells[3])}


def _canonical(release: Path) -> dict[str, list[str]]:
    """The canonical forms of the answers that the release has tagged, by their ids."""
    forms: dict[str, list[str]] = {}
    for path in release.glob("tagged/data/*.tagged"):
        try:
            header, *rows = (line.text.split("\t") for line in read_lines(path) if line.text)
            forms |= {row[0]: _listed(row[header.index("targetCanon")]) for row in rows}
        except (ValueError, IndexError):
            raise spg.SpgError(f"{path} needs a header, and a targetCanon in each row") from None
    return forms


def _listed(cell: str) -> list[str]:
    return list(map(_unescaped, cell.split("|")))


def _unescaped(cell: str) -> str:
    return re.sub(r"\\[np\\]", lambda match: _ESCAPES[match[0]], cell) if "\\" in cell else cell
