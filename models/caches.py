"""A place for compiled code on a machine where the home folder cannot be written."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path


def provide_caches() -> None:
    """Without a home to write in, point the libraries elsewhere. It must precede their import."""
    if _is_writable(os.path.expanduser("~")):
        return
    folder = os.environ.get("XDG_CACHE_HOME")
    if not folder or not _is_writable(folder):
        # New and private, because a cache holds code that will be run. Workers inherit it.
        folder = os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(prefix="matechoice-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ.setdefault("MPLCONFIGDIR", os.path.join(folder, "matplotlib"))
    if not _is_writable(Path(__file__).with_name("__pycache__")):
        os.environ.setdefault("NUMBA_CACHE_DIR", os.path.join(folder, "numba"))
    flags = os.environ.get("PYTENSOR_FLAGS", "")
    if "compiledir=" not in flags:
        setting = f"base_compiledir={Path(folder, 'pytensor').as_posix()}"
        os.environ["PYTENSOR_FLAGS"] = f"{flags},{setting}".lstrip(",")


def _is_writable(folder: str | Path) -> bool:
    """Whether a folder can be written to, or made."""
    nearest = next(filter(os.path.exists, [folder, *Path(folder).absolute().parents]))
    return os.path.isdir(nearest) and os.access(nearest, os.W_OK)
