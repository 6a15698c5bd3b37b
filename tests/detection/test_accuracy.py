from pathlib import Path

import pytest

from tracker.detection.accuracy import measured

DOCS = Path(__file__).parents[2] / "docs/detection.md"


@pytest.mark.parametrize("row", measured(), ids=lambda row: f"{row.profile}-{row.input}")
def test_reports_and_docs_give_the_same_figures(row):
    shares = " | ".join(f"{share:.2f}" for share in (row.serious_recall, row.recall, row.precision))
    assert f"| {row.items:,} | {row.relevant} | {shares} |\n" in DOCS.read_text(encoding="utf-8")
