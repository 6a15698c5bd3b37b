"""The look that the report and the traces share."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import IO, Any

from reportlab.lib.colors import HexColor
from reportlab.lib.enums import TA_RIGHT
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import BaseDocTemplate, CondPageBreak, Flowable, Frame, PageTemplate, Paragraph, Table

from tracker.evidence.pdf.text import Markup, coloured, markup, strong
from tracker.models import Priority

INK, MUTED, RULE, WASH = "#1b2330", "#566173", "#d5dae2", "#f3f5f8"
ACCENT, GOOD, WARNING, DANGER = "#4650c8", "#1c7549", "#985a00", "#b3261e"
PRIORITY_COLOURS: dict[int, str] = {4: DANGER, 3: WARNING, 2: ACCENT, 1: MUTED}

MARGIN = 50
WIDTH, HEIGHT = A4[0] - 2 * MARGIN, A4[1] - 2 * MARGIN - 10

BODY = ParagraphStyle("body", fontName="Helvetica", fontSize=9.5, leading=13.5, textColor=HexColor(INK), spaceAfter=6)
NOTE = ParagraphStyle("note", BODY, fontSize=8, leading=11, textColor=HexColor(MUTED), spaceBefore=2)
CELL = ParagraphStyle("cell", BODY, fontSize=8.3, leading=11, spaceAfter=0)
TITLE = ParagraphStyle("title", BODY, fontName="Helvetica-Bold", fontSize=25, leading=30)
LEAD = ParagraphStyle("lead", BODY, fontSize=12, leading=16, textColor=HexColor(MUTED), spaceAfter=12)
_NUMBER = ParagraphStyle("number", CELL, alignment=TA_RIGHT)
_SECTION = ParagraphStyle("section", TITLE, fontSize=15, leading=19, spaceBefore=22, spaceAfter=7)
_SUBSECTION = ParagraphStyle("subsection", TITLE, fontSize=10.5, leading=14, spaceBefore=11, spaceAfter=4)
_FIGURE = ParagraphStyle("figure", TITLE, fontSize=19, leading=23, spaceAfter=0)
_PADDING: list[Any] = [
    ("VALIGN", (0, 0), (-1, -1), "TOP"),
    ("LEFTPADDING", (0, 0), (-1, -1), 5),
    ("RIGHTPADDING", (0, 0), (-1, -1), 5),
    ("TOPPADDING", (0, 0), (-1, -1), 3.5),
    ("BOTTOMPADDING", (0, 0), (-1, -1), 3.5),
    ("LINEBELOW", (0, 0), (-1, -1), 0.4, HexColor(RULE)),
]

Story = list[Flowable]


def paragraph(text: object, style: ParagraphStyle = BODY) -> Paragraph:
    return Paragraph(markup(text, 2000), style)


def note(text: object) -> Paragraph:
    return paragraph(text, NOTE)


class _Bookmark(Flowable):
    def __init__(self, title: str) -> None:
        super().__init__()
        self._title = title

    def draw(self) -> None:
        self.canv.bookmarkHorizontal(self._title, 0, 0)
        self.canv.addOutlineEntry(self._title, self._title)


def section(number: int, title: str, room: float) -> Story:
    """It starts on a new page unless this much room is left."""
    heading = Markup(f"{coloured(number, ACCENT)}&nbsp;&nbsp;{markup(title)}")
    return [CondPageBreak(room), _Bookmark(f"{number} {title}"), Paragraph(heading, _SECTION)]


def subsection(title: str) -> Story:
    return [CondPageBreak(95), paragraph(title, _SUBSECTION)]


def table(
    columns: dict[str, float], rows: Sequence[Sequence[object]], *, most: int = 0, rest: str = "", empty: str = ""
) -> Story:
    """`columns` gives each heading its share of the width; a leading `>` sets it flush right.

    Rows beyond `most` are counted, and `rest` names the file that has them all.
    """
    if not rows:
        return [paragraph(coloured(empty, MUTED))]
    styles = [_NUMBER if name.startswith(">") else CELL for name in columns]
    head = [coloured(strong(name.lstrip(">")), MUTED) for name in columns]
    cells = [
        [
            value if isinstance(value, Flowable) else Paragraph(_cell(value), style)
            for value, style in zip(row, styles, strict=True)
        ]
        for row in (head, *rows[: most or None])
    ]
    widths = [WIDTH * share / sum(columns.values()) for share in columns.values()]
    style = [*_PADDING, ("BACKGROUND", (0, 0), (-1, 0), HexColor(WASH))]
    story: Story = [Table(cells, widths, style=style, repeatRows=1, spaceBefore=2, spaceAfter=6)]
    if most and len(rows) > most:
        story.append(note(f"{len(rows) - most:,} more are not shown here. {rest} has them all."))
    return story


def facts(rows: Sequence[tuple[object, object]], label_width: float = 125) -> Table:
    cells = [[Paragraph(coloured(label, MUTED), CELL), Paragraph(_cell(value, 600), CELL)] for label, value in rows]
    return Table(cells, [label_width, WIDTH - label_width], style=_PADDING, spaceAfter=8)


def tiles(items: Sequence[tuple[int, str, str]]) -> Table:
    """Each is a number, what it counts, and the colour that it takes unless it is zero."""
    cells = [
        [paragraph(coloured(f"{count:,}", colour if count else INK), _FIGURE), paragraph(coloured(label, MUTED), CELL)]
        for count, label, colour in items
    ]
    style: list[Any] = [
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("BACKGROUND", (0, 0), (-1, -1), HexColor(WASH)),
        ("LINEAFTER", (0, 0), (-2, -1), 5, HexColor("#ffffff")),
        ("LEFTPADDING", (0, 0), (-1, -1), 10),
        ("TOPPADDING", (0, 0), (-1, -1), 8),
        ("BOTTOMPADDING", (0, 0), (-1, -1), 9),
    ]
    return Table([cells], [WIDTH / len(items)] * len(items), style=style, spaceBefore=4, spaceAfter=6)


def priority(value: int) -> Markup:
    return coloured(strong(Priority(value).label), PRIORITY_COLOURS[value])


def moment(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def build(target: str | IO[bytes], story: Story, *, title: str, footer: str) -> None:
    def decorate(canvas: Canvas, document: BaseDocTemplate) -> None:
        canvas.setFillColor(HexColor(ACCENT))
        canvas.rect(0, A4[1] - 6, A4[0], 6, stroke=0, fill=1)
        canvas.setFillColor(HexColor(MUTED))
        canvas.setFont("Helvetica", 7.5)
        canvas.drawString(MARGIN, 32, footer)
        canvas.drawRightString(A4[0] - MARGIN, 32, f"Page {document.page}")

    frame = Frame(MARGIN, MARGIN + 6, WIDTH, HEIGHT, leftPadding=0, rightPadding=0, topPadding=0, bottomPadding=0)
    templates = [PageTemplate(frames=[frame], onPage=decorate)]
    BaseDocTemplate(target, pagesize=A4, pageTemplates=templates, title=title, author="quietfix", lang="en").build(
        story
    )


def _cell(value: object, limit: int = 140) -> Markup:
    if value is None or value == "":
        return coloured("–", MUTED)
    if isinstance(value, datetime):
        return markup(value.date())
    return markup(f"{value:,}" if isinstance(value, int) else value, limit)
