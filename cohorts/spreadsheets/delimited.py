"""CSV and its relatives: which encoding, which separator, and the rows."""

import codecs
import csv
import io
import re
from collections import Counter
from itertools import islice

from cohorts.errors import Refusal
from cohorts.spreadsheets import limits
from cohorts.spreadsheets.cells import Grid, quote, tidy, unguard
from cohorts.spreadsheets.options import ASK_ENCODING, SEPARATORS, ReadOptions

# The module's own limit, 128 kB, is less than a long free-text answer can be.
csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_BYTES))

_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*(?=[\r\n])', re.IGNORECASE)
_CODE_FENCE = re.compile(r"\A\s*?```\w*(?=[\r\n])(.*[\r\n])```\s*\Z", re.DOTALL)
_UTF8_LETTER = re.compile(rb"[\xc3-\xc5][\x80-\xbf]|\xe2\x80[\x80-\xbf]")
# Western languages never have four accented letters in a row, or a symbol inside a word. Cyrillic, Greek,
# Asian, Central European and Mac text does, when it is read as cp1252.
_NOT_WESTERN = re.compile(r"[^\x00-\x7f\xa0]{4}|[A-Za-z][£³¹¿¥¾ƒ†‡ˆ‰‹Ÿ][a-z]|[a-z][ŽŠŒ]|[ƒˆ˜]")
_SAMPLE = 500_000


def read_delimited(data: bytes, options: ReadOptions) -> Grid:
    if data.startswith((b"$FL2", b"$FL3", b"<stata_dta>")):
        raise Refusal("The file is in SPSS's or Stata's own format. Export it as CSV or xlsx.")
    notices: list[str] = []
    text = decode(data, options.encoding, notices)
    if re.search(r"[\x00-\x08].*[\x00-\x08].*[\x01-\x08]", text[:200], re.DOTALL) or text.startswith("%PDF"):
        raise Refusal("The file is not a table. Save it as CSV, TSV, xlsx, xls or ods.")
    if re.match(r'\s*(<(\?xml|!doctype|html|table)|\[?\s*\{\s*")', text[:200], re.IGNORECASE):
        raise Refusal("The file holds HTML, XML or JSON, not a table. Save it as CSV, TSV, xlsx, xls or ods.")
    if fenced := _CODE_FENCE.match(text):
        text = fenced[1]
    separator = SEPARATORS.get(options.separator, "")
    if stated := _SEP_LINE.match(text):
        separator, text = separator or stated[1], text[stated.end() :]
        if separator == '"':
            raise Refusal("The first line names a quotation mark as the separator. Delete that line.")
    grid = _split(text, separator or _find_separator(text[:_SAMPLE]))
    grid.notices = notices
    return grid


def decode(data: bytes, chosen: str, notices: list[str]) -> str:
    # A byte-order mark is the file's own word on the matter.
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "") or chosen
    if not encoding:
        even, odd = data[0:400:2].count(0), data[1:400:2].count(0)
        if max(even, odd) > len(data[:400]) / 5 > 4 * min(even, odd):
            encoding = "utf-16-be" if even > odd else "utf-16-le"
    try:
        return data.decode(encoding or "utf-8")
    except LookupError:
        raise Refusal(f"{quote(encoding)} is not an encoding. Try utf-8, cp1252 or cp1250.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
    if encoding:
        raise Refusal(f"Line {line} is not valid {encoding}. Name the right encoding with {ASK_ENCODING}.")
    if _UTF8_LETTER.search(data) and len(_UTF8_LETTER.findall(data)) * 6 > _high_bytes(data):
        raise Refusal(
            f"The file mixes encodings: it has UTF-8 text, but line {line} is not UTF-8. "
            f"Mend that line, or name one encoding with {ASK_ENCODING}."
        )
    text = data.decode("cp1252", errors="replace")
    if "\ufffd" in text or _NOT_WESTERN.search(text):
        raise Refusal(
            f"The file is neither UTF-8 (see line {line}) nor Western European Windows text. Save it as "
            f"CSV UTF-8, or name its encoding, such as cp1250, cp1251 or mac-roman, with {ASK_ENCODING}."
        )
    notices.append(
        f"The file is not UTF-8, so it was read as cp1252 (Western European Windows). If the accents on "
        f"line {line} come out wrong, name another encoding with {ASK_ENCODING}."
    )
    return text


def _high_bytes(data: bytes) -> int:
    return len(data.translate(None, bytes(range(128))))


def _find_separator(sample: str) -> str:
    """The one that cuts the most rows into the same number of cells."""

    def evenness(separator: str) -> tuple[int, int]:
        rows = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True)
        widths = Counter(len(row) for row in islice(rows, 200) if len(row) > 1)
        width, count = max(widths.items(), key=lambda entry: entry[::-1], default=(0, 0))
        # One stray semicolon in a single column does not make a second column.
        return (count, width) if count > 1 or sample.strip().count("\n") < 2 else (0, 0)

    best = max(SEPARATORS.values(), key=evenness)
    if evenness(best)[0]:
        return best
    return max(",;\t", key=sample.count)


def _split(text: str, separator: str, *, strict: bool = True) -> Grid:
    if '"' not in text:  # then lines are rows and separators part cells, and both can be counted at once
        limits.check_cells(text.count(separator))
        if text.count("\n") > limits.MAX_ROWS:
            lines = re.finditer(r"\w[^\r\n]*", text)
            limits.check_shape(sum(1 for _ in islice(lines, 2 * limits.MAX_ROWS)), 0)
    grid = Grid(separator=separator)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict
    )
    number = line = widest = 0
    guarded = "'" in text or '="' in text
    try:
        for number, row in enumerate(reader, start=1):
            if not strict and reader.line_num > line + 1:
                raise _stray_quote(number)
            line = reader.line_num
            if len(row) > widest or number % 10_000 == 0:
                widest = max(widest, len(row))
                limits.check_shape(len(grid.rows), widest)
                limits.check_shape(number // 4, 0)  # empty rows count for little, but not for nothing
            if any(row) and any(cells := [tidy(cell) for cell in row]):
                grid.rows.append([unguard(cell) for cell in cells] if guarded else cells)
                grid.row_numbers.append(number)
    except csv.Error as error:
        # `"Jo" Smith` is harmless, so long as no quotation mark swallows the lines that follow it.
        if strict and "expected after" in str(error) and reader.line_num == line + 1:
            return _split(text, separator, strict=False)
        raise _stray_quote(number + 1) from None
    return grid


def _stray_quote(row: int) -> Refusal:
    return Refusal(
        f"Row {row} has a quotation mark that is not closed where it should be. "
        "Mend it, or export the file again if it was cut short."
    )
