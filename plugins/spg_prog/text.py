"""The words, numbers and dates in a question or a cell, in English."""

import re
import unicodedata
from functools import lru_cache

_TOKEN = re.compile(r"\d+(?:[.,:]\d+)*(?:st|nd|rd|th|s)?|[^\W\d_]+|[#%$]")
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}
_COUNTS = "zero one two three four five six seven eight nine ten eleven twelve"
_RANKS = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth"
NUMERALS = {word: n for words in (_COUNTS, _RANKS) for n, word in enumerate(words.split())}
_SAME_WORDS = {
    **{word: str(number) for word, number in NUMERALS.items()},
    **{word: f"month {number}" for word, number in _MONTH_NUMBERS.items()},
    **dict.fromkeys("win wins won winning winner winners victory victories".split(), "w"),
    **dict.fromkeys("loss losses lost lose losing loses".split(), "l"),
    **dict.fromkeys("country countries nation nations nationality".split(), "nation"),
    **dict.fromkeys("pts points point".split(), "point"),
    **dict.fromkeys("pos position positions".split(), "posit"),
    **dict.fromkeys("usa american americans".split(), "ameri"),
}
_ENDING = re.compile(r"(?<=...)(?:ing|ed|es|e|(?<!s)s)$|(?<=\d)(?:st|nd|rd|th|s)$")
_STEM_LETTERS = 5

_SCALES = {"thousand": 1e3, "million": 1e6, "billion": 1e9}
_NUMBER = re.compile(
    r"(?P<sign>(?<![\w)])[-−–][$€£]?)?(?:(?P<time>\d+(?::\d\d)+(?:\.\d+)?)"
    r"|(?P<english>(?:[1-9]\d{0,2}(?:[, \xa0\u202f]\d{3})+(?!\d)(?!,\d))(?:\.\d+)?)"
    r"|(?P<continental>\d{1,3}(?:\.\d{3}){2,}(?:,\d+)?|\d+(?:[. ]\d{3})*,\d+)"
    r"|(?P<plain>\d+(?:\.\d+)?(?:e[-+]\d\d)?|(?<!\w)\.\d+))"
    rf"(?:\s*(?P<scale>{'|'.join(_SCALES)}))?",
    re.ASCII,
)
_DAY, _MONTH = r"(\d\d?)(?:st|nd|rd|th)?", f"({'|'.join(_MONTH_NUMBERS)})"
_NAMED_DATE = re.compile(
    rf"\b(?:{_DAY}[ .-]+(?:of )?)?{_MONTH}\b\.?(?:\s+{_DAY}\b)?(?:[,\s-]+(\d{{4}})\b)?"
)
_ISO_DATE = re.compile(r"\b(\d{4})[-/.](\d\d)[-/.](\d\d)(?!\d)")
NUMERIC_DATE = re.compile(r"\b(\d\d?)([-/.])(\d\d?)\2(\d{4})\b")


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    return "".join(
        c for c in unicodedata.normalize("NFKD", text) if unicodedata.category(c) != "Mn"
    )


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(unaccented(text).lower())


@lru_cache(100_000)
def stem(word: str) -> str:
    """What the forms of a word share, crudely: "Canadians" meets "Canada", and "third" "3rd"."""
    if word in _SAME_WORDS:
        return _SAME_WORDS[word]
    word = _ENDING.sub("", word)
    return word.replace(",", "") if word[0].isdigit() else word.replace("y", "i")[:_STEM_LETTERS]


def to_number(text: str) -> float | None:
    """The first number in a text. A time, such as 1:05.3, counts in its last unit."""
    if not (match := _NUMBER.search(text[:200].lower())):
        return None
    if match["time"]:
        number = sum(float(part) * 60**n for n, part in enumerate(match["time"].split(":")[::-1]))
    elif match["continental"]:
        number = float(re.sub("[. ]", "", match["continental"]).replace(",", "."))
    else:
        number = float(match["plain"] or re.sub(r"[^\d.]", "", match["english"]))
    return number * _SCALES.get(match["scale"], 1) * (-1 if match["sign"] else 1)


def to_date(text: str, day_first: bool = False) -> int | None:
    """The first date in a text, as the number yyyymmdd, with zeros for what it leaves out."""
    if match := _ISO_DATE.search(text):
        year, month, day = map(int, match.groups())
    elif match := NUMERIC_DATE.search(text):
        month, day, year = map(int, match.group(3, 1, 4) if day_first else match.group(1, 3, 4))
    elif (match := _NAMED_DATE.search(text.lower())) and any(match.group(1, 3, 4)):
        year, month = int(match[4] or 0), _MONTH_NUMBERS[match[2]]
        day = int(match[1] or match[3] or 0)
    else:
        return None
    return 10_000 * year + 100 * month + day if 1 <= month <= 12 and day <= 31 else None


def to_year(text: str) -> int | None:
    match = re.search(r"\b\d{4}\b", text)
    return int(match[0]) if match else None


def written(value: str | float) -> str:
    """A cell as it is, and a number without the noise of floating point."""
    return value if isinstance(value, str) else f"{value + 0:.6f}".rstrip("0").removesuffix(".")
