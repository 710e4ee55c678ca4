"""Writing a file whole or not at all, and never over a file of another kind."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..data.errors import InputError


@dataclass(frozen=True)
class FileKind:
    """What is being written: its name in a message, and whether a file is an earlier one."""

    name: str
    recognises: Callable[[Path], bool]

    def may_replace(self, path: Path) -> bool:
        """Whether nothing else would be lost. An empty file is a name that was reserved."""
        if not path.exists():
            return True
        return path.is_file() and (path.stat().st_size == 0 or self.recognises(path))


def expanded(path: str | os.PathLike[str]) -> Path:
    """A path with `~` as the home folder. A shell leaves it alone in quotes and after `=`."""
    return Path(os.path.expanduser(path))


def check_writable(path: str | os.PathLike[str], kind: FileKind | None = None) -> Path:
    """Refuse a path that cannot or must not be written, so that no work is done for nothing."""
    names_folder, path = os.fspath(path).endswith(("/", os.sep)), expanded(path)
    try:
        if names_folder or path.is_dir():
            raise InputError(f"{str(path)!r} is a folder. Give the name of a file.")
        if kind is not None and not kind.may_replace(path):
            raise InputError(
                f"That would overwrite {str(path)!r}, which is not {kind.name}. Name another "
                "file, or delete that one first."
            )
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"{str(path)!r} is read-only. Name another file.")
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise InputError(
            f"Cannot write {str(path)!r}: {error.strerror}. Choose a folder that exists and that "
            "you may write to."
        ) from None
    return path


@contextmanager
def replacing(path: str | os.PathLike[str], kind: FileKind | None = None) -> Iterator[Path]:
    """Yield a path to write, which takes the place of `path` only once it is complete."""
    target = check_writable(path, kind).resolve()
    # Beside the target, because a rename is atomic only within one file system.
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".matechoice-") as folder:
        draft = Path(folder) / target.name
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)  # A private file stays private.
        draft.replace(target)
