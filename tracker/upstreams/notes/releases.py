"""How notes spell a release's version and date."""

import re
from datetime import date

_STAGES = {"alpha": "a", "a": "a", "beta": "b", "b": "b", "release candidate": "rc", "rc": "rc", "c": "rc"}
_VERSION = re.compile(
    r"(?P<number>\d{1,9}(?:\.\d{1,9})+)"
    r"(?:[ .-]?(?P<stage>alpha|beta|release candidate|rc|(?<=\d)[abc](?=\d))[ .-]?(?P<serial>\d{1,3}(?![\d-]))?)?"
    r"(?P<post>\.post\d{1,3})?",
    re.IGNORECASE,
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_DATES = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\b(?P<year>\d{4})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?!\d)",
        rf"(?<![\d.]){_DAY}[ -]{_MONTH},?[ -](?P<year>\d{{4}})\b",
        rf"\b{_MONTH} +{_DAY},? (?:[\d:]{{5,8}} (?:[A-Z]{{3,4}} )?)?(?P<year>\d{{4}})\b",
    )
)


def find_version(text: str) -> str:
    """The first version in the text, spelt as a tag would: `3.15.0 alpha 4` gives `3.15.0a4`."""
    match = _VERSION.search(text)
    if match is None:
        return ""
    stage = _STAGES[match["stage"].casefold()] + (match["serial"] or "") if match["stage"] else ""
    return match["number"] + stage + (match["post"] or "")


def find_date(text: str) -> date | None:
    for pattern in _DATES:
        if match := pattern.search(text):
            month = match["month"].casefold()
            try:
                number = int(month) if month.isdigit() else _MONTHS.index(month) + 1
                return date(int(match["year"]), number, int(match["day"]))
            except ValueError:
                return None
    return None
