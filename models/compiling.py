"""Compiling kernels with numba, and keeping the result on disk for as long as it is right."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit


def cached(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """As `njit(cache=True, ...)`, but never stale."""
    # Unless it is stated, a kernel inherits the fast math of a caller that PyTensor compiles.
    options = {"cache": True, "fastmath": False} | options
    return lambda function: njit(**options)(stamped(function))


def stamped(function: Callable[..., Any]) -> Callable[..., Any]:
    """Put a digest of a function's sources in the name under which numba caches it.

    numba watches only a kernel's own file. After an edit or an upgrade of a function or constant
    that the kernel imports, it would silently run the old code.
    """
    function.__qualname__ += f"_{source_digest(function)}"
    return function


def source_digest(function: Callable[..., Any]) -> str:
    """A digest of a function's file, and of the files in its folder that this imports in turn."""
    return _digest(Path(function.__code__.co_filename))


@cache
def _digest(path: Path) -> str:
    sources, waiting = {}, [path]
    while waiting:
        file = waiting.pop()
        if file.name not in sources and file.is_file():
            sources[file.name] = file.read_text(encoding="utf-8")
            names = re.findall(r"^from \.(\w+) import", sources[file.name], re.MULTILINE)
            waiting += [file.with_name(f"{name}.py") for name in names]
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()[:12]
