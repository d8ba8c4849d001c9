"""Files of every format, and standard input, as a plain file that can be read more than once."""

import csv
import gzip
import re
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple

from ..errors import InputError
from ..tables import limits
from ..tables.cells import folded
from .layout import Hints

_GZIP, _ZIP, _OLD_EXCEL, _PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_ARFF = re.compile(rb"(\xef\xbb\xbf)?(\s*+%.*+)*+\s*+@relation\s", re.IGNORECASE)
_CLS = re.compile(rb"\d+[ \t]+\d+[ \t]+1\s+#")
_HEADER_ROWS = 50
_SHEET_EXTENT = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


class PlainFile(NamedTuple):
    path: Path
    format: Literal["text", "sheet", "parquet", "arff"]
    """A sheet has been written out as comma-separated UTF-8."""


@contextmanager
def plain_file(source: Path, hints: Hints, notices: list[str]) -> Iterator[PlainFile]:
    """The format is told by the content, since standard input has no name."""
    with TemporaryDirectory(prefix="gpu-discrim-") as scratch:
        path, folder = source, Path(scratch)
        if source == Path("-"):
            path = _store(sys.stdin.buffer, folder / "piped")
        elif not source.is_file():  # A named pipe can be read only once.
            with source.open("rb") as stream:
                path = _store(stream, folder / "piped")
        if _start(path).startswith(_GZIP):
            path = _unpack(path, folder / "unpacked")
        start = _start(path)
        if start.startswith((_ZIP, _OLD_EXCEL)):
            yield PlainFile(_write_sheet(path, folder / "sheet", hints, notices), "sheet")
        # A table of genes may well begin with PAR1, but no letter or separator follows in Parquet.
        elif start.startswith(_PARQUET) and start[4:5] < b" " and not start[4:5].isspace():
            yield PlainFile(path, "parquet")
        elif _CLS.match(start):
            raise InputError(
                "It is a CLS file, which lists classes without naming the samples. Write a table "
                "with a column of sample names and a column of classes."
            )
        else:
            yield PlainFile(path, "arff" if _ARFF.match(start) else "text")


def _start(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(1 << 17)


def _too_large(limit: int) -> InputError:
    return InputError(
        f"It holds more than {limit / 1e9:g} GB of data, the limit for this kind of source. Save "
        "it as a plain CSV file."
    )


def _store(stream: Any, target: Path) -> Path:
    with target.open("wb") as copy:
        while block := stream.read(1 << 20):
            if copy.tell() + len(block) > limits.MAX_UNPACKED_BYTES:
                raise _too_large(limits.MAX_UNPACKED_BYTES)
            copy.write(block)
    return target


def _unpack(path: Path, target: Path) -> Path:
    try:
        with gzip.open(path) as stream:
            return _store(stream, target)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"The gzip data are damaged ({error}). Copy the file again.") from error


def _write_sheet(path: Path, target: Path, hints: Hints, notices: list[str]) -> Path:
    """As text, a sheet has its title rows and names found the way any other table has."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        if _start(path).startswith(_ZIP):
            _refuse_large_workbook(path)
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        names = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        sheet = _choose_sheet(sheets, hints)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(
            f"It is not a workbook that can be opened ({error}). Unpack it if it is an archive, "
            "or save it again as xlsx or CSV."
        ) from error
    if sheet is None:
        raise InputError("No sheet has rows of data. Save the table again.")
    if len(names) > 1:
        notices.append(f"Read {sheet.name!r}, one of {len(names)} sheets.")
    with target.open("w", encoding="utf-8", newline="") as text:
        rows = sheet.iter_rows(preserve_errors=True)
        csv.writer(text).writerows(map(_as_shown, row) for row in rows)
    return target


def _choose_sheet(sheets: Iterable[Any], hints: Hints) -> Any:
    """The first with most of the expected names side by side. None if no sheet has two rows.

    Notes may list the same names, but they seldom hold numbers.
    """
    keys = set() if hints.no_header else set(map(folded, hints.names))
    best, best_fit = None, (False, -1, False)
    for sheet in (sheet for sheet in sheets if sheet.height > 1):
        rows = sheet.to_python(nrows=_HEADER_ROWS)
        lines = [chain(*(row[:1] for row in sheet.iter_rows()))] if hints.is_transposed else rows
        n_names = max(len(keys & {folded(str(_as_shown(cell))) for cell in own}) for own in lines)
        has_numbers = any(isinstance(cell, int | float) for cell in chain(*rows))
        if (fit := (sheet.width > 1, n_names, has_numbers)) > best_fit:
            best, best_fit = sheet, fit
        if fit == (True, len(keys), True):
            break
    return best


def _as_shown(cell: Any) -> Any:
    """A workbook stores the class 1 as 1.0, and #DIV/0! as an object."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
    return getattr(cell, "value", cell)


def _refuse_large_workbook(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > limits.MAX_WORKBOOK_BYTES:
            raise _too_large(limits.MAX_WORKBOOK_BYTES)
        for name in archive.namelist():
            with archive.open(name) as part:
                extent = _SHEET_EXTENT.search(part.read(4096))
            if extent is None:
                continue
            # One stray cell in a far corner makes the whole rectangle count.
            width = sum((letter - 64) * 26**place for place, letter in enumerate(extent[1][::-1]))
            if width * int(extent[2]) > limits.MAX_SHEET_CELLS:
                raise InputError(
                    f"A sheet reaches to cell {(extent[1] + extent[2]).decode()}, and the limit is "
                    f"{limits.MAX_SHEET_CELLS:,} cells. Delete the rows and columns beyond the "
                    "table, or save it as CSV."
                )
