import pytest

import spg
from fuzz import READERS, fuzz
from spg.data import conll
from spg_dep.conll import DependencyFormat


@pytest.mark.parametrize("reader", READERS)
def test_mutated_files_are_read_or_refused_with_a_location(reader):
    accepted, refused = fuzz(reader, lambda done: done < 1500)
    assert accepted > 50 and refused > 50


def test_the_quick_reading_of_conll_rows_agrees_with_the_careful_one(monkeypatch):
    quick, compared = conll._plain_rows, []

    def checked(block):
        if rows := quick(block):
            monkeypatch.setattr(conll, "_plain_rows", lambda _: None)
            try:
                compared.append(rows == DependencyFormat().read_rows(block, spg.ReadOptions()))
            except spg.InputError:
                compared.append(False)
            monkeypatch.setattr(conll, "_plain_rows", checked)
        return rows

    monkeypatch.setattr(conll, "_plain_rows", checked)
    fuzz("conll", lambda done: done < 3000, seed=1)
    assert len(compared) > 100 and all(compared)
