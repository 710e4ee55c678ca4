"""Compiled PyTensor functions, kept on disk so that a later process needs neither PyMC nor time.

The optimised graph is kept here, and numba's machine code by PyTensor. Both lie in PyTensor's
compile directory, which belongs to the user and is never part of a saved result.
"""

import gc
import hashlib
import pickle
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from .output import replacing
from .progress import progress_bar

COMPILING = "Preparing the model (up to a minute the first time, then kept on disk)"
LIBRARIES = ("pymc", "pytensor", "numba", "numpy")
PACKAGE = Path(__file__).parents[1]
# An input's kind and name.
Key = tuple[str, str]


@dataclass(frozen=True)
class Traced:
    """A PyTensor graph.

    Attributes:
        inputs: Its input variables.
        outputs: Its output variables.
        names: The names of the last outputs.
        variables: The static shape of each free variable's coordinates.
        is_native: Whether to compile it by numba, which pays only for many calls.
    """

    inputs: dict[Key, Any]
    outputs: list[Any]
    names: list[str]
    variables: dict[str, Any]
    is_native: bool


@dataclass(frozen=True)
class Program:
    """A `Traced` graph as a `function` of the `inputs` that it uses, with named last `outputs`."""

    function: Callable[..., Any]
    inputs: list[Key]
    outputs: list[str]
    variables: dict[str, Any]


_programs: dict[Any, Program] = {}


def program(trace: Callable[..., Traced], arguments: tuple[Any, ...], progress: bool) -> Program:
    """The compiled `trace(*arguments)`. The first argument is the function that states a model."""
    if (trace, arguments) not in _programs:
        with progress_bar(COMPILING, show=progress), warnings.catch_warnings():
            # PyTensor warns of a BLAS that the numba back end does not use.
            warnings.filterwarnings("ignore", message=".*BLAS")
            _programs[trace, arguments] = _from_disk(trace, arguments)
    return _programs[trace, arguments]


@contextmanager
def loading() -> Iterator[None]:
    """Pause the garbage collector, which would search a library's objects over and over."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _from_disk(trace: Callable[..., Traced], arguments: tuple[Any, ...]) -> Program:
    with loading():
        from pytensor.configdefaults import config

    path = Path(config.compiledir, "matechoice", _digest(trace, arguments))
    with config.change_flags(floatX="float64"):
        with suppress(OSError, EOFError, pickle.UnpicklingError), loading():
            return _linked(pickle.loads(path.read_bytes()))
        image = pickle.dumps(_optimised(trace(*arguments)))
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(image)
        # As a later process will see it, so that numba's cache serves both.
        return _linked(pickle.loads(image))


def _optimised(traced: Traced) -> Traced:
    from pytensor.compile.mode import Mode, get_mode
    from pytensor.graph.basic import clone
    from pytensor.graph.traversal import graph_inputs

    mode = get_mode("NUMBA") if traced.is_native else Mode("py", "fast_run").excluding("fusion")
    mode = mode.including("local_remove_check_parameter", "local_remove_all_assert")
    mode = mode.including("random_make_inplace")
    fgraph = _function(traced, mode).maker.fgraph
    inputs, outputs = clone(fgraph.inputs, fgraph.outputs)
    used = set(graph_inputs(outputs))
    inputs = {key: x for key, x in zip(traced.inputs, inputs, strict=True) if x in used}
    return replace(traced, inputs=inputs, outputs=outputs)


def _linked(traced: Traced) -> Program:
    from pytensor.compile.mode import Mode
    from pytensor.graph.traversal import applys_between
    from pytensor.tensor.type_other import NoneConst

    # PyTensor 2 knows its constant for None by identity, which a pickle does not keep.
    for node in applys_between([], traced.outputs):
        node.inputs = [NoneConst if x.type == NoneConst.type else x for x in node.inputs]
    function = _function(traced, Mode("numba" if traced.is_native else "py", "None"))
    # numba's own function checks its arguments far sooner than PyTensor's wrapper does.
    call = function.vm.jit_fn if traced.is_native else function
    return Program(call, list(traced.inputs), traced.names, traced.variables)


def _function(traced: Traced, mode: Any) -> Any:
    pytensor: Any = import_module("pytensor")
    inputs = [pytensor.In(x, mutable=key[0] == "generator") for key, x in traced.inputs.items()]
    options = {"accept_inplace": True, "on_unused_input": "ignore", "trust_input": True}
    return pytensor.function(inputs, traced.outputs, mode=mode, **options)


def _digest(trace: Callable[..., Traced], arguments: tuple[Any, ...]) -> str:
    make, *rest = arguments
    parts = _sources(make.__module__), make.__qualname__, trace.__qualname__, rest
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@cache
def _sources(module: str) -> str:
    """A digest of the libraries, of a model's folder, and of the code that all models share."""
    folder = Path(str(sys.modules[module].__file__)).parent
    shared = "models/graph.py", "models/priors.py", "inference/engine.py", "inference/compiled.py"
    files = [*sorted(folder.glob("*.py")), *(PACKAGE / name for name in shared)]
    hasher = hashlib.sha256(repr([sys.version, *map(version, LIBRARIES)]).encode())
    for file in files:
        hasher.update(file.read_bytes())
    return hasher.hexdigest()
