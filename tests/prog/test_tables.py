"""Table files, the numbers and dates in cells, and SQLite."""

import pytest

import spg
from spg_prog import Table
from spg_prog.answers import expected, is_right
from spg_prog.text import to_date, to_number

NAMES, ROWS = ["Team", "Town", "Points"], [["Otters", "Elmby, Kent", "12"], ["Wrens", "", "7"]]
SAVED = {
    "commas": 'Team,Town,Points\nOtters,"Elmby, Kent",12\nWrens,,7\n',
    "semicolons": "Team;Town;Points\r\nOtters;Elmby, Kent;12\r\nWrens;;7",
    "tabs": "Team\tTown\tPoints\nOtters\tElmby, Kent\t12\nWrens\t\t7\n",
    "quoted tabs": '"Team"\t"Town"\t"Points"\nOtters\t"Elmby, Kent"\t12\nWrens\t\t7\n',
    "bars": "Team|Town|Points\nOtters|Elmby, Kent|12\nWrens||7\n",
    "spaces": 'Team, Town, Points \nOtters, "Elmby, Kent", 12\nWrens, , 7\n',
    "empty rows": '\n,,\nTeam,Town,Points\n\nOtters,"Elmby, Kent",12\n,,\nWrens,,7\n\n',
    "empty columns": ',Team,Town,Points,\n,Otters,"Elmby, Kent",12,\n,Wrens,,7,\n',
    "title": 'League table\n\nTeam,Town,Points\nOtters,"Elmby, Kent",12\nWrens,,7\n',
    "padded title": 'League,,\nAs of May,,\nTeam,Town,Points\nOtters,"Elmby, Kent",12\nWrens,,7\n',
    "separator line": "sep=;\nTeam;Town;Points\nOtters;Elmby, Kent;12\nWrens;;7\n",
    "line in a cell": 'Team,Town,Points\nOtters,"Elmby,\nKent",12\nWrens,,7\n',
    "repeated header": 'Team,Town,Points\nOtters,"Elmby, Kent",12\nTeam,Town,Points\nWrens,,7\n',
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("layout", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, layout, encoding):
    (path := tmp_path / "table.csv").write_bytes(SAVED[layout].encode(encoding))
    table = Table.read(path)
    assert (table.names, table.rows) == (NAMES, ROWS)


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("Town\nElmby, Kent\nYork\nHull\nBath\n", ["Town"], 4),
        (",Points\nOtters,1\nWrens,2\n", ["column", "Points"], 2),
        ("a,A,RowID\n1,2,3\n", ["a", "A 2", "RowID 2"], 1),
        ('Song\tSize\n"Ode" (live)\t7"\nAir\t12"\n', ["Song", "Size"], 2),
        ("Team;Mean, 2020\nOtters;1,5\nWrens;2,25\n", ["Team", "Mean, 2020"], 2),
    ],
)
def test_odd_tables(tmp_path, text, names, rows):
    (path := tmp_path / "table.csv").write_text(text)
    table = Table.read(path)
    assert (table.names, len(table.rows)) == (names, rows)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header"),
        ("a,b\n", "at least one row"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "more cells than the header"),
        ("League, May\na,b,c\n6,7,8\n", "let the header come first"),
        ('a,b\n1,"2\n3,4\n', "unexpected end"),
        ("a,b\n" + "1,2\n" * 10_001, "10,000 rows"),
        (",".join("a" * 61) + "\n" + ",".join("1" * 61), "60 columns"),
    ],
    ids=range(7),
)
def test_a_bad_table_is_refused(tmp_path, text, message):
    (path := tmp_path / "table.csv").write_text(text)
    with pytest.raises(spg.SpgError, match=f"table.csv.*{message}"):
        Table.read(path)


def test_a_frame_reads_as_its_file_would():
    pandas = pytest.importorskip("pandas")
    columns = {"Team": ["Otters", "Wrens"], "Town": ["Elmby, Kent", None], "Points": [12.0, 7.0]}
    for frame in pandas.DataFrame(columns), pandas.DataFrame(columns).set_index("Team"):
        table = Table.from_frame(frame)
        assert (table.names, table.rows) == (NAMES, ROWS)
    days = pandas.DataFrame({2020: pandas.to_datetime(["2020-03-01", None]), "n": [1, 2]})
    assert Table.from_frame(days).rows == [["2020-03-01", "1"], ["", "2"]]


@pytest.mark.parametrize(
    "sql", ["DELETE FROM t", "DROP TABLE t", "ATTACH ':memory:' AS other", "PRAGMA query_only = 0"]
)
def test_a_query_only_reads(sql):
    with pytest.raises(spg.SpgError, match="not authorized"):
        Table(NAMES, ROWS).query(sql)


def test_a_query_has_a_time_limit():
    table = Table(["n"], [[str(n)] for n in range(1000)])
    with pytest.raises(spg.SpgError, match=r"took over 0\.05 s"):
        table.query("SELECT SUM(a.n + b.n + c.n) FROM t a, t b, t c", seconds=0.05)


NUMBERS = {
    "1,234,567": 1234567,
    "$1,500.25": 1500.25,
    "1 234": 1234,
    "1.234,5": 1234.5,
    "3,5": 3.5,
    "0,125": 0.125,
    "−7": -7,
    "F-16": 16,
    "W 24–10": 24,
    ".366": 0.366,
    "1:02:03.5": 3723.5,
    "2.5 million": 2_500_000,
    "1e-05": 0.00001,
    "3rd": 3,
    "none": None,
}
DATES = {
    "March 3, 2002": 20020303,
    "3rd of Sept. 2002": 20020903,
    "3-Mar-2002": 20020303,
    "2002-03-04": 20020304,
    "3/4/2002": 20020304,
    "May 1990": 19900500,
    "Nov 5": 1105,
    "Theresa May": None,
    "2002": None,
}


def test_numbers_and_dates_in_cells():
    assert {text: to_number(text) for text in NUMBERS} == NUMBERS
    assert {text: to_date(text) for text in DATES} == DATES


@pytest.mark.parametrize(
    ("result", "answer", "right"),
    [
        (["Zoë Ash (GBR)[2]†"], ["zoe  ash"], True),
        (["“Ode.”"], ["ode"], True),
        (["1990–91"], ["1990-91"], True),
        (["(none)"], [""], False),
        (["b", "a", "A"], ["a", "b"], True),
        (["a"], ["a", "b"], False),
        (["a", "b"], ["a"], False),
        ([], ["a"], False),
        ([12467.0], ["12,467"], True),
        (["12,467"], ["12467"], False),  # The evaluator reads no commas in a result.
        ([17], ["17 years"], True),
        (["2.0000001"], ["2"], True),
        (["2.001"], ["2"], False),
        (["1931-10-03"], ["October 3, 1931"], True),
        (["1931-10-03"], ["October 3"], False),
        ([1], ["1-0"], False),
    ],
)
def test_answers_are_matched_by_the_evaluators_rules(result, answer, right):
    assert is_right(result, expected(answer)) is right
