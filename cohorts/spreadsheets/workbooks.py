"""xlsx, ods and xls workbooks, read as the text that their cells show.

Calamine reads xlsx and ods quickly, but it gives an error cell as an empty one, drops the zeros that a
number format puts before an ID, and sets aside memory for the whole rectangle that a sheet's cells span.
So each sheet's XML is measured first, and such cells are turned into text before calamine sees them.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from cohorts.errors import Refusal
from cohorts.spreadsheets import limits
from cohorts.spreadsheets.cells import Grid, Stored, quote, some, tidy
from cohorts.spreadsheets.options import ASK_SHEET

ZIP_START = b"PK\x03\x04"
XLS_START = b"\xd0\xcf\x11\xe0"

_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OverflowError, ValueError)
_DAMAGED = "The workbook cannot be opened: it is damaged, cut short or locked with a password. Save it again."

_XLSX_PLACE = re.compile(rb'<(?:\w+:)?c\b[^>]*? r="([A-Z]+)(\d+)"[^>/]*>')
_XLSX_UNCALCULATED = re.compile(
    rb'<c (r="\w+")(?![^>]*t="str")[^>/]*><f\b(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
_ODS_ROW = re.compile(rb"<table:table |<table:table-row\b([^>]*?)(?:/>|>(.*?)</table:table-row>)", re.DOTALL)
_ODS_CELL = re.compile(rb"<table:(?:covered-)?table-cell\b([^>]*)>")
_ODS_SHOWN_AS_TEXT = re.compile(
    rb'<table:table-cell\b((?:[^>]*"error"[^>]*(?=><text:p>))|(?:[^>]*"float"[^>]*(?=><text:p>0\d+<)))>'
)


def read_workbook(data: bytes, sheet: str) -> Iterator[Grid]:
    """The chosen sheet, or else each visible one."""
    return _read_xls(data, sheet) if data.startswith(XLS_START) else _read_zipped(data, sheet)


def mentions(data: bytes, word: str) -> bool:
    """Whether a word is among the first text of a workbook, without reading its sheets."""
    if data.startswith(XLS_START):
        return word.encode() in data or word.encode("utf-16-le") in data
    with suppress(*_DAMAGE), zipfile.ZipFile(io.BytesIO(data)) as archive:
        return any(word.encode() in archive.open(name).read(200_000) for name in archive.namelist()[:200])
    return False


def _choose(names: list[str], visible: list[str], wanted: str) -> list[str]:
    if not wanted:
        return visible
    named = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    if not named and wanted.isdecimal() and 1 <= int(wanted) <= len(visible):
        named = [visible[int(wanted) - 1]]
    if not named:
        raise Refusal(f"There is no sheet {quote(wanted)}. Choose one of {some(names)} with {ASK_SHEET}.")
    return named[:1]


def _read_zipped(data: bytes, wanted: str) -> Iterator[Grid]:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(_prepare(data)))
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        for name in _choose([sheet.name for sheet in sheets], visible, wanted):
            sheet = book.get_sheet_by_name(name)
            limits.check_shape(sheet.height, sheet.width)
            yield _grid(name, sheet.to_python(skip_empty_area=False))
    except _DAMAGE:
        raise Refusal(_DAMAGED) from None


def _prepare(data: bytes) -> bytes:
    prepared = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(prepared, "w") as target:
        # zipfile never reads more than an entry declares, so a false size cannot get past this.
        limits.check_unzipped(sum(entry.file_size for entry in source.infolist()))
        names = dict.fromkeys(source.namelist())
        if "xl/workbook.xml" not in names and "content.xml" not in names:
            raise Refusal("The file is a zip archive, not an xlsx or ods workbook. Unzip it first.")
        padded = _padded_styles(source.read("xl/styles.xml")) if "xl/styles.xml" in names else {}
        for name in names:
            content = source.read(name)
            if name == "content.xml":
                _measure_ods(content)
                content = _reveal_ods(content)
            elif name.startswith("xl/worksheets/") and name.endswith(".xml"):
                _measure_xlsx(content)
                content = _reveal_xlsx(content, padded)
            target.writestr(name, content)
    return prepared.getvalue()


def _measure_xlsx(xml: bytes) -> None:
    rows, letters = 0, b"A"
    for start in range(0, len(xml), limits.MEGABYTE):
        if places := _XLSX_PLACE.findall(xml, start, start + limits.MEGABYTE + 200):
            rows = max(rows, *(int(row[:12]) for row in {row for _, row in places}))
            letters = max({letters, *(column for column, _ in places)}, key=lambda name: (len(name), name))
            limits.check_shape(rows, sum((c - 64) * 26**i for i, c in enumerate(reversed(letters[:4]))))


def _padded_styles(styles: bytes) -> dict[bytes, int]:
    """The cell styles that pad a number with zeros, such as `000000`, and to how many digits."""
    widths = {}
    for tag in re.findall(rb"<numFmt\b[^>]*>", styles):
        number, code = re.search(rb'numFmtId="(\d+)"', tag), re.search(rb'formatCode="(00+)"', tag)
        if number and code:
            widths[number[1]] = len(code[1])
    listed = styles.partition(b"<cellXfs")[2].partition(b"</cellXfs>")[0]
    formats = re.findall(rb'<xf\b(?:[^>]*?numFmtId="(\d+)")?', listed)
    return {b"%d" % index: widths[number] for index, number in enumerate(formats) if number in widths}


def _reveal_xlsx(xml: bytes, padded: dict[bytes, int]) -> bytes:
    xml = xml.replace(b' t="e"', b' t="str"')
    if b"<f" in xml:
        xml = _XLSX_UNCALCULATED.sub(rb'<c \1 t="str"><v>#UNCALCULATED!</v></c>', xml)
    if padded:
        cell = rb'<c (r="\w+") s="(%b)"(?: t="n")?>(?:<f\b[^>]*>(?:[^<]*</f>)?)?<v>(\d+)</v>' % b"|".join(
            padded
        )
        xml = re.sub(cell, lambda m: b'<c %b t="str"><v>%b</v>' % (m[1], m[3].zfill(padded[m[2]])), xml)
    return xml


def _repeats(attributes: bytes) -> int:
    repeated = re.search(rb'-repeated="(\d{1,12})', attributes) if b"-repeated" in attributes else None
    return int(repeated[1]) if repeated else 1


def _measure_ods(xml: bytes) -> None:
    rows = widest = 0
    for row in _ODS_ROW.finditer(xml):
        if row[1] is None:
            rows = widest = 0
            continue
        rows += _repeats(row[1])
        if row[2] and (last := row[2].rfind(b"office:value-type")) >= 0:
            cells = _ODS_CELL.findall(row[2], 0, row[2].find(b">", last) + 1)
            widest = max(widest, sum(map(_repeats, cells)))
            limits.check_shape(rows, widest)


def _reveal_ods(xml: bytes) -> bytes:
    if b'"error"' not in xml and not re.search(rb"<text:p>0\d", xml):
        return xml
    as_text = b'<table:table-cell table:number-columns-repeated="%d" office:value-type="string">'
    return _ODS_SHOWN_AS_TEXT.sub(lambda cell: as_text % _repeats(cell[1]), xml)


def _read_xls(data: bytes, wanted: str) -> Iterator[Grid]:
    """xlrd, unlike calamine, gives the old format's error cells and number formats."""
    import xlrd

    def value(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE:
            moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
            return moment.time() if cell.value < 1 else moment
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        if cell.ctype == xlrd.XL_CELL_NUMBER and cell.value.is_integer():
            pattern = book.format_map[book.xf_list[cell.xf_index].format_key].format_str or ""
            if set(pattern) == {"0"}:
                return str(int(cell.value)).zfill(len(pattern))
        return cell.value

    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())
        visible = [sheet.name for sheet in book.sheets() if not sheet.visibility]
        for name in _choose(book.sheet_names(), visible, wanted):
            yield _grid(name, ([value(cell) for cell in row] for row in book.sheet_by_name(name).get_rows()))
    except Refusal:
        raise
    except Exception:  # xlrd meets damage with whatever error the bad bytes happen to cause
        raise Refusal(_DAMAGED) from None


def _grid(sheet: str, rows: Iterable[list[Any]]) -> Grid:
    grid = Grid(sheet=sheet)
    for number, row in enumerate(rows, start=1):
        if any(cells := [_text(value) for value in row]):
            grid.rows.append(cells)
            grid.row_numbers.append(number)
    return grid


def _text(value: object) -> str:
    if isinstance(value, str):
        return tidy(value)
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float):
        # A spreadsheet shows 15 digits. Past those, a long ID has lost its end, and the exponent shows it.
        return str(int(value)) if value.is_integer() and abs(value) < 1e15 else Stored(f"{value:.15g}")
    if isinstance(value, datetime):
        return Stored(value.date() if value.time() == time() else value.isoformat())
    return Stored(value) if isinstance(value, date) else str(value)
