"""The parts of a phrase's label: NP-SBJ-1 is the category NP, a function tag and a co-index."""

import re
import sys
from functools import lru_cache

# A label that begins with a hyphen, such as -LRB-, is all category. SPMRL appends ##features.
_CATEGORY = re.compile(r"-.*|.+?(?=[-=]|##|$)")
_TAG = re.compile(r"-([^-=]+)")


@lru_cache(maxsize=4096)
def category(label: str) -> str:
    match = _CATEGORY.match(label)
    return sys.intern(match[0] if match else label)


@lru_cache(maxsize=4096)
def function_tags(label: str) -> tuple[str, ...]:
    suffixes = label.removeprefix(category(label)).partition("##")[0]
    return tuple(tag for tag in _TAG.findall(suffixes) if not tag.isdecimal())


def with_function_tags(label: str) -> str:
    """The label without its co-indices and features."""
    return sys.intern("-".join((category(label), *function_tags(label))))
