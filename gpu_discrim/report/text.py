"""Users' text, made safe for a terminal."""

from rich.text import Text


def plain(text: str, style: str = "") -> Text:
    """Shown as it is: no markup, and control characters spelled out."""
    return Text("".join(c if c.isprintable() else repr(c)[1:-1] for c in text), style)
