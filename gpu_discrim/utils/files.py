"""Write files so that no reader ever sees half of one, and no input is lost."""

import os
import secrets
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..errors import InputError


def write_atomically(path: Path, text: str) -> None:
    target = path.resolve()
    temporary = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    try:
        with temporary.open("x", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def write_output(path: Path, text: str) -> None:
    try:
        write_atomically(path, text)
    except OSError as error:
        raise InputError(f"Cannot write {str(path)!r}: {error.strerror}.") from error


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work is done, an output that cannot be written or would replace an input
    or another output."""
    taken = [path for path in inputs if path is not None]
    for path in filter(None, outputs):
        try:
            if any(_is_same(path, other) for other in taken):
                raise InputError(
                    f"{str(path)!r} is already used by this command. Name another file."
                )
            if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
                raise InputError(
                    f"Cannot write {str(path)!r}: it is not a file that may be replaced."
                )
            tempfile.TemporaryFile(dir=path.resolve().parent).close()
        except OSError as error:
            raise InputError(f"Cannot write {str(path)!r}: {error.strerror}.") from error
        taken.append(path)


def _is_same(first: Path, second: Path) -> bool:
    if second == Path("-"):
        # Standard input may be redirected from the very file.
        with suppress(OSError):
            return os.path.samestat(first.stat(), os.fstat(0))
    both_exist = first.exists() and second.exists()
    return first.samefile(second) if both_exist else first.resolve() == second.resolve()
