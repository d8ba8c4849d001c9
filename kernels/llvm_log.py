"""A logarithm in LLVM vector code. LLVM's own calls the C library once for each lane."""

import math
from typing import Any

from llvmlite import ir

# ln m = 2 artanh s, for s = (m − 1)/(m + 1). With m within √2 of 1, this many terms give 10⁻¹⁴.
_N_TERMS = 8


def emit_log(builder: ir.IRBuilder, value: Any) -> Any:
    """Of a positive, normal number. NaN and infinity give NaN."""
    real = value.type
    is_vector = isinstance(real, ir.VectorType)
    is_double = (real.element if is_vector else real) == ir.DoubleType()
    word, n_digits = (ir.IntType(64), 52) if is_double else (ir.IntType(32), 23)
    whole = ir.VectorType(word, real.count) if is_vector else word

    def add_product(first: Any, second: Any, addend: Any) -> Any:
        product = builder.fmul(first, second, flags=["contract"])
        return builder.fadd(product, addend, flags=["contract"])

    bits = builder.bitcast(value, whole)
    above = builder.sub(bits, builder.bitcast(real(math.sqrt(0.5)), whole))
    exponent = builder.ashr(above, whole(n_digits))
    mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, whole(n_digits))), real)
    ratio = builder.fdiv(builder.fsub(mantissa, real(1.0)), builder.fadd(mantissa, real(1.0)))
    square, series = builder.fmul(ratio, ratio), real(2 / (2 * _N_TERMS - 1))
    for term in reversed(range(_N_TERMS - 1)):
        series = add_product(series, square, real(2 / (2 * term + 1)))
    result = add_product(ratio, series, builder.fsub(value, value))
    return add_product(builder.sitofp(exponent, real), real(math.log(2)), result)
