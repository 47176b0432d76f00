"""Eight floats that move as one, for use inside kernels.

Cells are often a hundred rows. LLVM's own vectoriser spends such short loops in scalar tails, and
cannot vectorise `exp`. These vectors are plain LLVM, which maps them onto any processor's
registers. Loads and stores check no bounds: arrays are padded to a multiple of WIDTH.

This file alone holds LLVM. Only the sums use it, and they are tested against their twin in NumPy,
`numerics/sums.py`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8
_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _spread(builder: Any, value: Any) -> Any:
    """Return lanes as they are, and a float repeated in every lane."""
    if value.type == _FLOATS:
        return value
    first = builder.insert_element(ir.Constant(_FLOATS, None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    @type_callable(symbol)  # type: ignore[untyped-decorator]
    def _(context: Any) -> Any:
        return lambda a, b: _LANES if _LANES in (a, b) else None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [_spread(builder, value) for value in values]
        return getattr(builder, instruction)(*operands, flags=("contract",))

    for operands in (_Lanes, _Lanes), (_Lanes, types.float64), (types.float64, _Lanes):
        lower_builtin(symbol, *operands)(emit)


for _symbols, _instruction in (
    ((operator.add, operator.iadd), "fadd"),
    ((operator.sub, operator.isub), "fsub"),
    ((operator.mul, operator.imul), "fmul"),
    ((operator.truediv,), "fdiv"),
):
    for _symbol in _symbols:
        _define(_symbol, _instruction)


def _element(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, values[0])
    return cgutils.get_item_pointer(context, builder, kind, matrix, values[1 : 1 + kind.ndim])


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(_element(context, builder, signature, values), _FLOATS.as_pointer())


def _halves(builder: Any, lanes: Any) -> list[Any]:
    half = lanes.type.count // 2
    index = ir.VectorType(ir.IntType(32), half)
    sides = (index(list(range(first, first + half))) for first in (0, half))
    return [builder.shuffle_vector(lanes, lanes, side) for side in sides]


def _fold(builder: Any, lanes: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while lanes.type.count > 1:
        lanes = combine(*_halves(builder, lanes))
    return builder.extract_element(lanes, ir.IntType(32)(0))


def _load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8, typ=_FLOATS)

    return _LANES(matrix, types.intp, types.intp), emit


def _store(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[3], _address(context, builder, signature, values), align=8)

    return types.void(matrix, types.intp, types.intp, _LANES), emit


def _load_down(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = ir.Constant(_FLOATS, None)
        for lane in range(WIDTH):
            place = values[0], builder.add(values[1], values[1].type(lane)), values[2]
            value = builder.load(_element(context, builder, signature, place))
            lanes = builder.insert_element(lanes, value, ir.IntType(32)(lane))
        return lanes

    return _LANES(matrix, types.intp, types.intp), emit


def _prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(_element(context, builder, signature, values), cgutils.voidptr_t)
        hints = [ir.IntType(32)(hint) for hint in (0, 2, 1)]  # to read, soon, as data
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in (address, *hints)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *hints])

    return types.void(matrix, types.intp, types.intp), emit


def _filled(_: Any, value: Any) -> Any:
    return _LANES(types.float64), lambda _, builder, __, values: _spread(builder, values[0])


def _total(_: Any, lanes: Any) -> Any:
    return types.float64(_LANES), lambda _, b, __, values: _fold(b, values[0], b.fadd)


def _add_totals(_: Any, vector: Any, first: Any, four_lanes: Any) -> Any:
    """Add four totals to neighbouring entries, with half the shuffles of four separate totals."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def add_neighbours(a: Any, b: Any) -> Any:
            index = ir.VectorType(ir.IntType(32), a.type.count)
            sides = (index(list(range(side, 2 * a.type.count, 2))) for side in (0, 1))
            return builder.fadd(*(builder.shuffle_vector(a, b, side) for side in sides))

        a, b, c, d = (
            builder.fadd(*_halves(builder, lanes))
            for lanes in cgutils.unpack_tuple(builder, values[2])
        )
        totals = add_neighbours(add_neighbours(a, b), add_neighbours(c, d))
        address = _element(context, builder, signature, values[:2])
        address = builder.bitcast(address, totals.type.as_pointer())
        before = builder.load(address, align=8, typ=totals.type)
        builder.store(builder.fadd(before, totals), address, align=8)

    return types.void(vector, types.intp, four_lanes), emit


def _product(_: Any, lanes: Any) -> Any:
    return types.float64(_LANES), lambda _, b, __, values: _fold(b, values[0], b.fmul)


def _chooser(comparison: str) -> Any:
    def choose(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            a, b, yes, no = (_spread(builder, value) for value in values)
            return builder.select(builder.fcmp_ordered(comparison, a, b), yes, no)

        return _LANES(left, right, then, otherwise), emit

    return choose


def _low_bits_as_exponent(_: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shifted = builder.shl(builder.bitcast(values[0], _INTEGERS), _INTEGERS([52] * WIDTH))
        return builder.bitcast(shifted, _FLOATS)

    return _LANES(_LANES), emit


def _polynomial(_: Any, coefficients: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def multiply_add(a: Any, b: Any, c: Any) -> Any:
            return builder.fadd(builder.fmul(a, b, flags=("contract",)), c, flags=("contract",))

        # Estrin's scheme: pairs of terms are independent, so they overlap in the pipeline.
        terms = [_spread(builder, term) for term in cgutils.unpack_tuple(builder, values[0])]
        power = values[1]
        while len(terms) > 1:
            pairs = [terms[i : i + 2] for i in range(0, len(terms), 2)]
            terms = [multiply_add(p[1], power, p[0]) if p[1:] else p[0] for p in pairs]
            power = builder.fmul(power, power)
        return terms[0]

    return _LANES(coefficients, _LANES), emit


load = intrinsic(_load)
load_down = intrinsic(_load_down)
store = intrinsic(_store)
prefetch = intrinsic(_prefetch)  # may point past an array's end
filled = intrinsic(_filled)
total = intrinsic(_total)
add_totals = intrinsic(_add_totals)
product = intrinsic(_product)
if_less = intrinsic(_chooser("<"))
if_equal = intrinsic(_chooser("=="))
low_bits_as_exponent = intrinsic(_low_bits_as_exponent)
polynomial = intrinsic(_polynomial)
