"""CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from tracker.inventory.readers.columns import is_header, recognised
from tracker.inventory.readers.draft import Draft, Reading
from tracker.inventory.readers.records import InventoryError, Problem
from tracker.inventory.readers.table import HEADER_WITHIN, NO_HEADER, Table

_DELIMITERS = ",;\t|"
_HEAD = 2**16


def find_delimiter(text: str) -> str:
    """The one that yields the best header, or an empty string. A `sep=` line is often stale, and only adds a choice."""
    head = text[:_HEAD]
    declared = re.match(r'\s*"?sep=(.)', head, re.IGNORECASE)
    scores = {}
    for delimiter in _DELIMITERS + (declared[1].strip('"') if declared else ""):
        rows = islice(
            filter(any, csv.reader(io.StringIO(head), delimiter=delimiter, skipinitialspace=True)), HEADER_WITHIN
        )
        scores[delimiter] = next((len(recognised(row)) for row in rows if is_header(row)), 0)
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else ""


def read_delimited(text: str, delimiter: str, reading: Reading) -> list[Draft]:
    table = Table(reading)
    if not table.add_sheet(_rows(text, delimiter, reading)):
        raise InventoryError(NO_HEADER)
    return table.drafts()


def _rows(text: str, delimiter: str, reading: Reading) -> Iterator[tuple[int, list[str]]]:
    # Strict parsing finds a quote that is never closed, but also objects to the spaces that people leave after one.
    text = re.sub(rf'" ++(?={re.escape(delimiter)}|$)', '"', text, flags=re.MULTILINE)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        line = reader.line_num + 1
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            too_long = "field limit" in str(error)
            cause = (
                "A cell is too long, or its quote is never closed."
                if too_long
                else "A quote is misplaced or never closed."
            )
            reading.errors.append(Problem(cause, line))
            if too_long or len(reading.errors) > InventoryError.SHOWN:
                return
        else:
            yield line, row
