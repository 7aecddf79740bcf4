"""Files, vocabularies and corpora: the parts that a task's format is built from."""

from spg.data.columns import (
    find_heading,
    join_columns,
    named_columns,
    separator_advice,
    split_columns,
    split_on_blank_lines,
)
from spg.data.conll import ConllFormat
from spg.data.conll_rows import NO_SPACE, ConllColumn, ConllRows
from spg.data.corpora import cache_folder, download, fetch_ud, find_splits, nltk_corpus
from spg.data.files import atomic_write, read_lines
from spg.data.prose import layout_of, most
from spg.data.reading import read_examples
from spg.data.vocabulary import Vocabulary

__all__ = [
    "NO_SPACE",
    "ConllColumn",
    "ConllFormat",
    "ConllRows",
    "Vocabulary",
    "atomic_write",
    "cache_folder",
    "download",
    "fetch_ud",
    "find_heading",
    "find_splits",
    "join_columns",
    "layout_of",
    "most",
    "named_columns",
    "nltk_corpus",
    "read_examples",
    "read_lines",
    "separator_advice",
    "split_columns",
    "split_on_blank_lines",
]
