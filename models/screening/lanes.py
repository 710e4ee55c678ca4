"""Sixteen floats as one numba value, which LLVM maps to the processor's vector registers.

Left to itself, the compiler vectorises only long loops, and most choosers have few rows. Lanes
support + - * / with each other and with numbers, and exist only inside compiled functions.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.datamodel import models
from numba.core.datamodel.registry import register_default
from numba.core.imputils import lower_builtin
from numba.extending import type_callable

# numba supplies the first argument of an intrinsic, which a type checker cannot know.
intrinsic = cast(Callable[[Any], Callable[..., Any]], extending.intrinsic)

LANES = 16
FUSED = ("contract",)
# By the bits of a float: those of its fraction, its exponent's bias, the least argument of exp
# that stays clear of slow subnormal numbers, and the terms that the series of exp and log need.
FORMATS = {32: (23, 127, -60.0, 8, 5), 64: (52, 1023, -600.0, 14, 11)}


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_default(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _spread(context: Any, builder: Any, value: Any, given: Any, lanes: Lanes) -> Any:
    if isinstance(given, Lanes):
        return value
    empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    number = context.cast(builder, value, given, lanes.dtype)
    first = builder.insert_element(empty, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), LANES)(None))


def _lanewise(build: Callable[..., Any], *given: Any) -> tuple[Any, Callable[..., Any]]:
    """The signature and code of an operation on lanes, in which numbers fill every lane."""
    lanes = next(kind for kind in given if isinstance(kind, Lanes))

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pairs = zip(values, given, strict=True)
        return build(builder, *(_spread(context, builder, *pair, lanes) for pair in pairs))

    return lanes(*given), generate


def _define(operation: Callable[..., Any], instruction: str) -> None:
    def typer(left, right):  # noqa: ANN001, ANN202  numba wants a bare signature.
        return next((kind for kind in (left, right) if isinstance(kind, Lanes)), None)

    def build(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, instruction)(left, right, flags=FUSED)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _lanewise(build, *signature.args)[1](context, builder, signature, values)

    type_callable(operation)(lambda _: typer)
    for pair in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(operation, *pair)(lower)


for _name, _code in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _code)
    _define(getattr(operator, f"i{_name}"), _code)


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: Any = None) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    address = builder.gep(data, [values[1]])
    return address if kind is None else builder.bitcast(address, kind.as_pointer())


@intrinsic
def peek(_: Any, array: Any, at: Any) -> Any:
    """One number, by its flat position in a contiguous array."""
    return array.dtype(array, types.intp), lambda *call: call[1].load(_address(*call))


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """The lanes that are group number `at` of a contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = [values[0], builder.mul(values[1], values[1].type(LANES))]
        kind = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, signature, place, kind), align=4)

    return Lanes(array.dtype)(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """The inverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = [values[0], builder.mul(values[1], values[1].type(LANES))]
        builder.store(values[2], _address(context, builder, signature, place, values[2].type), 4)

    return types.none(array, types.intp, Lanes(array.dtype)), generate


@intrinsic
def filled(_: Any, like: Any, number: Any) -> Any:
    """A number in every lane, at the precision of an array."""
    lanes = Lanes(like.dtype)
    return lanes(like, number), lambda c, b, _, values: _spread(c, b, values[1], number, lanes)


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes, as a float64."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        element = values[0].type.element
        name = f"llvm.vector.reduce.fadd.v{LANES}f{lanes.dtype.bitwidth}"
        kind = ir.FunctionType(element, [element, values[0].type])
        add = cgutils.get_or_insert_function(builder.module, kind, name)
        result = builder.call(add, [element(-0.0), values[0]], fastmath=("reassoc",))
        return context.cast(builder, result, lanes.dtype, types.float64)

    return types.float64(lanes), generate


def _where_above(builder: Any, left: Any, right: Any, yes: Any, no: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), yes, no)


@intrinsic
def where_above(_: Any, left: Any, right: Any, yes: Any, no: Any) -> Any:
    """`yes` in the lanes where `left > right`, and `no` in the rest."""
    return _lanewise(_where_above, left, right, yes, no)


@intrinsic
def where_set(_: Any, bits: Any, yes: Any, no: Any) -> Any:
    """`yes` in the lanes whose bit of a uint16 is set, and `no` in the rest."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        mask = builder.bitcast(values[0], ir.VectorType(ir.IntType(1), LANES))
        return builder.select(mask, *values[1:])

    return yes(types.uint16, yes, no), generate


@intrinsic
def clip(_: Any, lanes: Any, low: Any, high: Any) -> Any:
    def build(builder: Any, x: Any, low: Any, high: Any) -> Any:
        x = _where_above(builder, x, low, x, low)
        return _where_above(builder, high, x, x, high)

    return _lanewise(build, lanes, low, high)


def _constant(kind: Any, value: float) -> Any:
    return kind([kind.element(value)] * LANES)


def _series(builder: Any, x: Any, coefficients: list[float]) -> Any:
    result = _constant(x.type, coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        product = builder.fmul(result, x, flags=FUSED)
        result = builder.fadd(product, _constant(x.type, coefficient), flags=FUSED)
    return result


@intrinsic
def exp(_: Any, lanes: Any) -> Any:
    """The exponential of lanes that are at most zero."""
    fraction, bias, least, terms, _ = FORMATS[lanes.dtype.bitwidth]
    whole = ir.VectorType(ir.IntType(lanes.dtype.bitwidth), LANES)

    def build(builder: Any, x: Any) -> Any:
        x = _where_above(builder, x, _constant(x.type, least), x, _constant(x.type, least))
        # Adding this rounds to a whole power of two, and leaves its exponent in the low bits.
        rounder = 1.5 * 2**fraction + bias
        shifted = _series(builder, x, [rounder, 1 / math.log(2)])
        # Read from the bits, since a compiler that may reorder sums would cancel a subtraction.
        bits = builder.bitcast(shifted, whole)
        excess = builder.sub(bits, builder.bitcast(_constant(x.type, rounder), whole))
        power = builder.sitofp(builder.trunc(excess, ir.VectorType(ir.IntType(32), LANES)), x.type)
        taken = builder.fmul(power, _constant(x.type, math.log(2)), flags=FUSED)
        rest = builder.fsub(x, taken, flags=FUSED)
        scale = builder.shl(bits, _constant(whole, fraction))
        series = _series(builder, rest, [1 / math.factorial(n) for n in range(terms)])
        return builder.fmul(series, builder.bitcast(scale, x.type))

    return _lanewise(build, lanes)


@intrinsic
def log(_: Any, lanes: Any) -> Any:
    """The logarithm of positive lanes."""
    fraction, bias, _, _, terms = FORMATS[lanes.dtype.bitwidth]
    whole = ir.VectorType(ir.IntType(lanes.dtype.bitwidth), LANES)

    def build(builder: Any, x: Any) -> Any:
        # x is 2**power * m, with m near 1, and log(m) is 2 * atanh((m - 1) / (m + 1)).
        bits, shift = builder.bitcast(x, whole), _constant(whole, fraction)
        root_half = _constant(whole, int((bias - 2 + math.sqrt(2)) * 2**fraction))
        power = builder.ashr(builder.sub(bits, root_half), shift)
        m = builder.bitcast(builder.sub(bits, builder.shl(power, shift)), x.type)
        one = _constant(x.type, 1.0)
        ratio = builder.fdiv(builder.fsub(m, one), builder.fadd(m, one))
        odd = _series(builder, builder.fmul(ratio, ratio), [2 / (2 * n + 1) for n in range(terms)])
        doublings = builder.fmul(builder.sitofp(power, x.type), _constant(x.type, math.log(2)))
        return builder.fadd(doublings, builder.fmul(ratio, odd))

    return _lanewise(build, lanes)
