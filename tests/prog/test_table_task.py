"""`prog.table`, from its files to its predictions."""

import csv
import json
import random
import shutil
import sqlite3
import tarfile
from itertools import islice

import pytest

import spg
from spg.data import read_examples
from spg_prog import Table
from spg_prog.answers import expected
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


WIDE = [["Town", *range(1, 500)], ["York", *range(1001, 1500)], ["Hull", *range(2001, 2500)]]
NEAR = [["Name", "Land"], *zip("ABCD", ["Austria", "Australia", "Austria", "Niger"], strict=True)]
DISKS = [["Disk", "Size"], ["A", "900 KB"], ["B", "2 GB"], ["C", "70 MB"]]
PARCELS = [["Parcel", "Came"], ["A", "2024-03-04 09:10"], ["B", "2024-03-05 07:25"]]


@pytest.mark.parametrize(
    ("question", "rows", "answer", "condition"),
    [
        ("what has hull under 480?", WIDE, "2480", """"Town" = 'Hull'"""),
        ("how many are from austria?", NEAR, "2", """"Land" = 'Austria'"""),
        ("how many are australian?", NEAR, "1", """"Land" = 'Australia'"""),
        ("which size is over 0.1 gb?", DISKS, "2 GB", """to_number("Size") > 100000"""),
        ("what is after march 4, 2024?", PARCELS, "B", """"Came") AS INTEGER) > 20240304"""),
    ],
)
def test_a_question_meets_the_right_cells(question, rows, answer, condition):
    task = TableTask()
    example = spg.Example(task.python_input((question, rows)), answer=expected([answer]))
    programs = task.programs(example)
    assert any(to_sql(program).endswith(condition) for program in programs)
    assert all(agree(example, program) for program in programs)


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


def test_a_doubt_is_written_beside_the_result(trained, tmp_path, cli):
    (tmp_path / "new.csv").write_text("Team;Points\nEels;1,250\nOwls;58\nRams;12\n")
    record = {"question": "which team has the most points?", "table": "new.csv"}
    _, out, err = cli("predict", trained[0], jsonl(tmp_path / "new.jsonl", [record]))
    (doubt,) = json.loads(out)["doubts"]
    assert "['Owls']" in doubt and doubt in err


def test_answers_about_its_queries_train_it(trained, tmp_path):
    rows = [["Team", "Town", "Points"], ["Eels", "Hull", 31], ["Owls", "York", 58]]
    record = {"question": "who came top?", "table": rows}
    source, feedback = jsonl(tmp_path / "new.jsonl", [record]), tmp_path / "feedback.jsonl"
    assert spg.ask(trained[0], source, feedback, unanswered=True) == 1
    asked = json.loads(feedback.read_text())
    rejected = json.loads(asked["part"]["label"])["sql"]
    assert spg.load(trained[0]).predict([record])[0]["sql"] == rejected
    jsonl(feedback, [asked | {"answer": "reject"}])
    assert spg.ask(trained[0], source, feedback, unanswered=True) == 0
    settings = {"epochs": 10, "learning_rate": 0.01, "kl": 0}
    model = spg.train(init=trained[0], feedback=feedback, out=tmp_path / "run", **settings)
    assert model.predict([record])[0]["sql"] != rejected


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
    (splits.dev[0].parents[1] / "tagged/data/training.tagged").write_text("id\ttargetCanon\nq2\n")
    with pytest.raises(spg.SpgError, match=r"training\.tagged needs a header"):
        read(splits.dev[0])


def test_an_archive_writes_only_plain_files_into_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SPG_CACHE", str(tmp_path / "cache"))
    with tarfile.open(tmp_path / "WikiTableQuestions.tar", "w") as tar:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
        tar.addfile(link)
        for name in "../../../../out", str(tmp_path / "out"), "link/out":
            tar.addfile(tarfile.TarInfo(name))
    assert TableTask().find_splits(tmp_path) is None
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("kept", [10, 5000])
def test_an_archive_that_is_cut_short_is_refused(tmp_path, monkeypatch, kept):
    monkeypatch.setenv("SPG_CACHE", str(tmp_path / "cache"))
    (member := tmp_path / "member").write_bytes(random.Random(0).randbytes(10_000))
    with tarfile.open(archive := tmp_path / "WikiTableQuestions.tar.gz", "w:gz") as tar:
        tar.add(member, "member")
    archive.write_bytes(archive.read_bytes()[:kept])
    with pytest.raises(spg.SpgError, match="not a whole tar file"):
        TableTask().find_splits(tmp_path)
