"""A delimited text file: its encoding, its separator and its records."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
from charset_normalizer import from_bytes
from clevercsv import Detector

from ..errors import InputError
from ..tables import limits

SAVE_AS_UTF8 = "It is not text in UTF-8, UTF-16 or Windows-1252. Save it as 'CSV UTF-8'."
# A table has too few letters to choose among more: "Größe" is then taken for HP Roman-8.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = [",", ";", "\t", "|"]
_BLOCK_BYTES = 1 << 18
_SNIFFED_CHARACTERS = 16_000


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


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str
    separator: str
    n_lines: int
    has_line_feeds: bool
    is_spaced: bool = False
    """Whether spaces follow separators. Looking for them slows pandas by a fifth."""

    @contextmanager
    def below(self, n_lines: int) -> Iterator[dict[str, Any]]:
        """The arguments with which pandas reads everything after so many lines."""
        if n_lines == 1 and self.has_line_feeds:
            # Only a file given by its path is parsed on several threads.
            yield {
                "filepath_or_buffer": self.path.absolute(),
                "encoding": self.encoding,
                "skiprows": 1,
            }
            return
        # pandas' own skipping loses a row after an empty line that ends in a carriage return.
        with self.path.open(encoding=self.encoding) as stream:
            for _ in range(n_lines):
                stream.readline()
            yield {"filepath_or_buffer": stream}

    def records(self) -> Iterator[Record]:
        with self.path.open(encoding=self.encoding, newline="") as stream:
            reader = csv.reader(
                self._lines(stream), delimiter=self.separator, skipinitialspace=self.is_spaced
            )
            line = 1
            try:
                for cells in reader:
                    yield Record(line, cells)
                    line = reader.line_num + 1
            except csv.Error as error:
                raise InputError(
                    f"Line {line:,} starts a cell that does not end ({error}). Close its "
                    "quotation mark, and separate cells with commas, semicolons or tabs."
                ) from error

    def _lines(self, stream: TextIO) -> Iterator[str]:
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
    n_lines, has_line_feeds, sample = _survey(path)
    limits.refuse_oversize(n_lines - 1, 1)
    if is_sheet:
        return TextFile(path, "utf-8", ",", n_lines, has_line_feeds)
    match = from_bytes(sample, cp_isolation=_ENCODINGS).best()
    if match is None:
        raise InputError(SAVE_AS_UTF8)
    if match.encoding == "cp1252":
        notices.append("Read as Windows-1252 text. If letters look wrong, save it as 'CSV UTF-8'.")
    encoding = "utf-8-sig" if match.encoding == "utf_8" and match.bom else match.encoding
    with path.open(encoding=encoding) as stream:
        start = stream.read(_SNIFFED_CHARACTERS).replace("\0", "")  # The sniffer refuses NUL.
    if not start.strip():
        raise InputError("It is empty. Save or export the table again.")
    dialect = Detector().detect(start, delimiters=_SEPARATORS)
    # A table of one column has no separator.
    separator = (dialect and dialect.delimiter) or ","
    return TextFile(path, encoding, separator, n_lines, has_line_feeds, separator + " " in start)


def _survey(path: Path) -> tuple[int, bool, bytes]:
    """The number of lines, whether any ends in a line feed, and the first block beyond ASCII."""
    n_lines, has_line_feeds, sample = 0, False, b""
    with path.open("rb") as stream:
        while block := stream.read(_BLOCK_BYTES):
            has_line_feeds |= b"\n" in block
            line_end = ord("\n" if has_line_feeds else "\r")
            n_lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == line_end))
            if not sample and not block.isascii():
                # Cut at a line end on an even offset, which splits no character in any encoding.
                end = 2 * block[::2].rfind(line_end) if len(block) == _BLOCK_BYTES else None
                sample = block[:end]
    return n_lines, has_line_feeds, sample
