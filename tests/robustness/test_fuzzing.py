import pytest

from fuzz import READERS, fuzz


@pytest.mark.parametrize("reader", READERS)
def test_mutated_files_are_read_or_refused_with_a_location(reader):
    accepted, refused = fuzz(reader, lambda done: done < 1500)
    assert accepted > 50 and refused > 50
