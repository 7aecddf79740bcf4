"""`prog.table`, from its files to its predictions."""

import csv
import json
import random
import shutil
import sqlite3
from itertools import islice

import pytest

import spg
from spg.data import read_examples
from spg_prog import Table
from spg_prog.language import FUNCTIONS, to_sql
from spg_prog.sample import sample_questions
from spg_prog.task import TableTask
from spg_prog.text import written
from support import SMALL_BILSTM

GAMES = Table(
    ["Date", 'Rival "name"; --', "Result", "For", "Against", "Crowd"],
    [
        ["13/1/2001", "Otters", "Win", "3", "1", "1,200"],
        ["2/2/2001", "O'Hares", "Loss", "0", "2", "950"],
        ["1/3/2002", "Wrens", "Win", "5", "2", ""],
        ["9/4/2002", "Otters", "Win", "2", "0", "2,050"],
        ["5/1/2003", "Pikes", "Draw", "4", "4", "700"],
        ["Total", "", "", "14", "9", "4,900"],
    ],
)
QUESTIONS = {
    "what was the result against the o'hares?": ["Loss"],
    "how many games were wins?": ["3"],
    "how many games were not wins?": ["2"],
    "how many games had a crowd of more than 1,000?": ["2"],
    "which rivals drew a crowd of less than 1000?": ["O'Hares", "Pikes"],
    "how many games had at least 3 goals for?": ["3"],
    "how many games had at most 1 goal against?": ["2"],
    "how many games were played after february 1, 2001?": ["4"],
    "what was the total crowd against the otters?": ["3250"],
    "what was the average of goals for?": ["2.8"],
    "what is the difference in crowd between the pikes and the o'hares?": ["250"],
    "what was the difference of for and against in the wrens game?": ["3"],
    "how many more wins than losses were there?": ["2"],
    "which date had the largest crowd?": ["9/4/2002"],
    "which rival had the smallest crowd?": ["Pikes"],
    "what was the date of the first game?": ["13/1/2001"],
    "what was the date of the last win?": ["9/4/2002"],
    "which rival came after the o'hares?": ["Wrens"],
    "which rival came before the pikes?": ["Otters"],
    "how many games came after the loss?": ["3"],
    "how many games came before the draw?": ["4"],
    "which rival had more goals for than the pikes?": ["Wrens"],
    "which rival had a smaller crowd than the o'hares?": ["Pikes"],
    "which rival had the same against as the wrens?": ["O'Hares"],
    "how many different rivals were there?": ["4"],
    "which result was the most common?": ["Win"],
}


def save(table, path):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([table.names, *table.rows])


def jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def read(path):
    return list(read_examples(path, TableTask().format()))


def agree(example, program):
    table = example.sentence.fields["question"].table
    return table.query(to_sql(program)) == list(map(written, program.value))


def random_programs(sentence, count):
    task, rng = TableTask(), random.Random(0)
    for _ in range(count):
        state = task.start(sentence)
        while not task.finished(sentence, state):
            state = task.advance(sentence, state, rng.choice(task.legal(sentence, state)))
        if state.program.value is not None:
            yield state.program


@pytest.fixture
def games(tmp_path):
    save(GAMES, tmp_path / "games.csv")
    records = [{"question": q, "table": "games.csv", "answer": a} for q, a in QUESTIONS.items()]
    return read(jsonl(tmp_path / "games.jsonl", records))


def test_each_kind_of_question_has_a_query_that_gives_its_answer(games):
    used = set()
    for example in games:
        programs = TableTask().programs(example)
        assert GAMES.query(to_sql(programs[0])) == example.source["answer"]
        used.update(str(head) for program in programs[:3] for head in program.heads())
    assert used >= {function.__name__ for function in FUNCTIONS}


def test_python_and_sqlite_agree(games):
    for example in games:
        assert all(agree(example, program) for program in random_programs(example.sentence, 40))


def test_python_and_sqlite_agree_on_the_corpus(corpora, tmp_path, monkeypatch):
    monkeypatch.setenv("SPG_CACHE", str(tmp_path))
    task = TableTask()
    (dev,) = task.find_splits(corpora / "wtq").dev
    examples = list(islice(read_examples(dev, task.format()), 150))
    for example in examples:
        assert all(agree(example, program) for program in random_programs(example.sentence, 5))
    assert sum(bool(task.programs(example)) for example in examples) > 0.7 * len(examples)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, records = tmp_path_factory.mktemp("questions"), []
    for number, line in enumerate(sample_questions()):
        save(Table.from_rows(line["table"]), folder / (name := f"train-{number // 5}.csv"))
        records.append(line | {"table": name})
    jsonl(folder / "train.jsonl", records[:150])
    jsonl(folder / "dev.jsonl", records[150:])
    out = tmp_path_factory.mktemp("runs") / "table"
    spg.train("prog.table", data=folder, out=out, epochs=4, learning_rate=0.01, **SMALL_BILSTM)
    return out, folder


def test_it_learns_from_answers_and_its_predictions_score_the_same(trained, tmp_path):
    model, dev = spg.load(trained[0]), trained[1] / "dev.jsonl"
    scores = model.evaluate(dev)
    assert scores["accuracy"] >= 90
    model.predict_file(dev, tmp_path / "predicted.jsonl")
    assert spg.score("prog.table", dev, tmp_path / "predicted.jsonl") == scores


def test_predict_adds_a_query_that_plain_sqlite_runs(trained, tmp_path, cli):
    names = ['Team"); DROP TABLE t; --', "Town", "Points"]
    rows = [["Eels", "Hull", "31"], ["Owls' {0}", "York'; --", "58"], ["Rams", "Bath", "12"]]
    save(Table(names, rows), tmp_path / "new.csv")
    questions = {
        "which town are the owls from?": ["York'; --"],
        "which team has the most points?": ["Owls' {0}"],
    }
    records = [{"id": 7, "question": question, "table": "new.csv"} for question in questions]
    status, out, _ = cli("predict", trained[0], jsonl(tmp_path / "new.jsonl", records))
    database = sqlite3.connect(":memory:")
    database.execute('CREATE TABLE t ("Team""); DROP TABLE t; --", Town, Points)')
    database.executemany("INSERT INTO t VALUES (?, ?, ?)", rows)
    assert status == 0
    for record, line in zip(records, map(json.loads, out.splitlines()), strict=True):
        assert line == record | {"sql": line["sql"], "result": questions[record["question"]]}
        assert [cell for (cell,) in database.execute(line["sql"])] == line["result"]


def test_python_takes_a_frame(trained):
    frame = pytest.importorskip("pandas").DataFrame({"Team": ["Eels", "Owls"], "Points": [31, 58]})
    model, question = spg.load(trained[0]), "which team has the most points?"
    outputs = model.predict([{"question": question, "table": frame}, (question, frame)])
    assert [output["result"] for output in outputs] == [["Owls"]] * 2
    with pytest.raises(spg.SpgError, match="an input is like"):
        model.predict([question])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"table": "../outside.csv"}, "must be a file within"),
        ({"table": "link.csv"}, "must be a file within"),
        ({"table": "missing.csv"}, "must be a file within"),
        ({"table": [{"Team": "Otters"}]}, "must hold rows"),
        ({"table": None}, "must be strings"),
        ({"question": "?"}, "1 to 100 words"),
        ({"answer": []}, '"answer" must be'),
    ],
)
def test_a_bad_line_is_named(tmp_path, change, message):
    (folder := tmp_path / "data").mkdir()
    save(GAMES, tmp_path / "outside.csv")
    save(GAMES, folder / "games.csv")
    (folder / "link.csv").symlink_to(tmp_path / "outside.csv")
    good = {"Question": "who won?", "table": "games.csv", "answer": 3}
    with pytest.raises(spg.InputError, match=f"q.jsonl:2.*{message}"):
        read(jsonl(folder / "q.jsonl", [good, good | change]))


@pytest.mark.parametrize("packed", [False, True])
def test_the_corpus_is_read_as_it_is_released(tmp_path, monkeypatch, packed):
    monkeypatch.setenv("SPG_CACHE", str(tmp_path / "cache"))
    header = "id\tutterance\tcontext\ttargetValue"
    files = {
        "csv/1-csv/2.tsv": "Ship\\nname\tAge\nA\\pB\t4\nC\\\\n\t6\n",
        "data/training.tsv": f"{header}\n",
        "data/random-split-1-train.tsv": f"{header}\nq1\tships?\tcsv/1-csv/2.csv\tA\\pB|C\\\\n\n",
        "data/random-split-1-dev.tsv": f"{header}\nq2\thow many?\tcsv/1-csv/2.csv\ta pair\n",
        "tagged/data/training.tagged": "id\ttargetCanon\nq2\t2.0\n",
    }
    for name, text in files.items():
        (path := tmp_path / "plain" / "WikiTableQuestions" / name).parent.mkdir(0o777, True, True)
        path.write_text(text)
    shutil.make_archive(tmp_path / "packed" / "WikiTableQuestions", "xztar", tmp_path / "plain")
    splits = TableTask().find_splits(tmp_path / ("packed" if packed else "plain"))
    (train,), (dev,) = (read(path) for path in (*splits.train, *splits.dev))
    assert train.source["answer"] == ["A|B", "C\\n"]
    assert to_sql(TableTask().programs(train)[0]) == 'SELECT DISTINCT "Ship name" FROM t'
    assert to_sql(TableTask().programs(dev)[0]) == "SELECT COUNT(*) FROM t"
