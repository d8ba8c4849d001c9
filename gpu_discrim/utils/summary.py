"""A result that people read: printed, or shown in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from .html import to_html
from .markup import Block, Heading, Paragraph


class Summarised(ABC):
    notices: tuple[str, ...]
    """What was done to the data, or should be checked: columns left out, gaps filled."""

    @abstractmethod
    def answer(self) -> Iterator[Block]:
        """What belongs on the first screen."""

    @abstractmethod
    def evidence(self) -> Iterator[Block]:
        """What follows it."""

    def summary(self) -> Iterator[Block]:
        yield from self.answer()
        yield from self.evidence()

    def describe_notices(self) -> Iterator[Block]:
        if self.notices:
            yield Heading("Notices")
            yield from map(Paragraph, self.notices)

    def _with_notices(self) -> list[Block]:
        return [*self.answer(), *self.describe_notices(), *self.evidence()]

    def to_text(self, full: bool = False) -> str:
        """Give the summary that `print` shows.

        Args:
            full: Add the long tables.

        Returns:
            Plain text, up to 100 characters wide in its tables.
        """
        from .terminal import as_text

        return as_text(self._with_notices(), full)

    def __str__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return to_html(self._with_notices())
