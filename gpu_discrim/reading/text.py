"""A delimited text file as records of cells."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from charset_normalizer import from_bytes
from clevercsv import Detector

from ..errors import InputError
from ..tables import limits

# A table has too few letters to choose among more: "Größe" is then taken for HP Roman-8.
_CODECS = {"utf_8": "utf-8-sig", "utf_16": "utf-16", "cp1252": "cp1252"}
_SEPARATORS = [",", ";", "\t", "|"]


class Record(NamedTuple):
    line: int
    """Where it starts, from 1."""
    cells: list[str]

    @property
    def extent(self) -> int:
        """Cells up to the last that is filled."""
        extent = len(self.cells)
        while extent and not self.cells[extent - 1].strip():
            extent -= 1
        return extent

    @property
    def is_marked(self) -> bool:
        """Whether it begins as a comment does. So do the names "#id" and "%fat"."""
        return bool(self.cells) and self.cells[0].startswith(("#", "!", "%"))

    def is_comment(self, width: int) -> bool:
        """Among the rows of a table so wide."""
        return self.is_marked and len(self.cells) == 1 < width


class TextFile(NamedTuple):
    path: Path
    encoding: str
    n_lines: int
    separator: str
    is_spaced: bool
    """Whether spaces follow separators. Looking for them slows pandas by a fifth."""

    def records(self) -> Iterator[Record]:
        reader = csv.reader(self.lines(), delimiter=self.separator, skipinitialspace=self.is_spaced)
        line = 1
        try:
            for cells in reader:
                yield Record(line, cells)
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"Line {line:,} starts a cell that does not end ({error}). Close its quotation "
                "mark, and separate cells with commas, semicolons or tabs."
            ) from error

    def is_even(self, n_skipped: int, width: int) -> bool:
        """Whether each line after those is plainly a row of so many cells, with one filled.

        Counting separators is several times quicker than making `records`.
        """
        separator, blanks = self.separator, self.separator + " \t\n"
        # The quotation mark comes first, since a search skips quickly to a literal.
        quoted_cell = re.compile(f'"(?<![^{separator}]")[^"]*"')
        for line in islice(self.lines(), n_skipped, None):
            bare = quoted_cell.sub("", line) if '"' in line else line
            if bare.count(separator) != width - 1 or '"' in bare or not bare.strip(blanks):
                return False
        return separator != " "

    def lines(self) -> Iterator[str]:
        with self.path.open(encoding=self.encoding) as stream:
            while line := stream.readline(limits.MAX_LINE_LENGTH):
                if len(line) > limits.MAX_COLUMNS:
                    limits.refuse_oversize(1, line.count(self.separator))
                if len(line) == limits.MAX_LINE_LENGTH:
                    raise InputError(
                        f"A line reaches the limit of {limits.MAX_LINE_LENGTH:,} characters. Put "
                        "each row on a line of its own."
                    )
                yield line


def open_text(path: Path, is_sheet: bool, notices: list[str]) -> TextFile:
    n_lines, beyond_ascii = 0, bytearray()
    with path.open("rb") as stream:
        while block := stream.read(1 << 18):
            codes = np.frombuffer(block, np.uint8)
            n_lines += int(np.count_nonzero(codes == 10) or np.count_nonzero(codes == 13))
            # Decoding the whole file would take longer than parsing it. No letter is cut in two.
            if (not beyond_ascii or beyond_ascii[-1] > 127) and not block.isascii():
                beyond_ascii += block
    limits.refuse_oversize(n_lines - 1, 1)
    if is_sheet:
        return TextFile(path, "utf-8", n_lines, ",", False)
    match = from_bytes(beyond_ascii, cp_isolation=list(_CODECS)).best()
    if match is None:
        raise UnicodeError
    if match.encoding == "cp1252":
        notices.append("Read as Windows-1252 text. If letters look wrong, save it as 'CSV UTF-8'.")
    with path.open(encoding=_CODECS[match.encoding]) as text:
        start = text.read(16_000).replace("\0", "")  # The sniffer refuses NUL.
    separator = _separator(start)
    is_spaced = separator == " " or separator + " " in start
    return TextFile(path, text.encoding, n_lines, separator, is_spaced)


def _separator(start: str) -> str:
    # Spaces stand inside names and dates, so they can separate only where little else does.
    bare = re.sub('"[^"]*"', "", start)
    has_marks = 2 * sum(map(bare.count, _SEPARATORS)) > bare.count("\n")
    marks = _SEPARATORS if has_marks or " " not in bare.partition("\n")[0] else [*_SEPARATORS, " "]
    dialect = Detector().detect(start or "\n", delimiters=marks)
    return (dialect and dialect.delimiter) or ","  # A table of one column has none.
