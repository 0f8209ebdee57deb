#!/usr/bin/env python3
"""Writes the float library's constants and polynomials. Needs mpmath and rustfmt."""

import pathlib
import struct
import subprocess

from mpmath import asin, atan, cbrt, chebyfit, cos, exp, log, mp, mpf, pi, sin, sqrt

mp.prec = 1400


def source(single):
    fraction_bits, exponent_bits = (23, 8) if single else (52, 11)
    bias = 2 ** (exponent_bits - 1) - 1
    lines = ["// Written by fit_constants.py.", ""]

    def rounded(x):
        return struct.unpack("f", struct.pack("f", float(x)))[0] if single else float(x)

    def literal(x):
        x = rounded(x)
        texts = (f"{x:.{digits}e}" for digits in range(1, 17))
        mantissa, exponent = next(text for text in texts if rounded(text) == x).split("e")
        return mantissa if int(exponent) == 0 else f"{mantissa}e{int(exponent)}"

    def constant(name, ty, value):
        lines.append(f"const {name}: {ty} = {literal(value) if ty == 'Float' else value};")

    def in_parts(name, value, suffixes=("", "_LOW")):
        for suffix in suffixes:
            constant(name + suffix, "Float", value)
            value -= rounded(value)

    def polynomial(name, meaning, function, interval, terms):
        with mp.workprec(300):
            coefficients = chebyfit(function, [mpf(end) for end in interval], terms[0 if single else 1])
        lines.extend(["", f"/// {meaning}, for `x` from {interval[0]} to {interval[1]}."])
        lines.append(f"fn {name}(x: Float) -> Float {{")
        lines.append(f"let sum = x.mul_add({literal(coefficients[0])}, {literal(coefficients[1])});")
        lines.extend(f"let sum = x.mul_add(sum, {literal(c)});" for c in coefficients[2:-1])
        lines.extend([f"x.mul_add(sum, {literal(coefficients[-1])})", "}"])

    constant("FRACTION_BITS", "u32", fraction_bits)
    constant("EXPONENT_BITS", "u32", exponent_bits)
    constant("BIAS", "i32", bias)
    constant("SIGN_BIT", "Bits", f"1 << {fraction_bits + exponent_bits}")
    constant("IMPLICIT_BIT", "Bits", f"1 << {fraction_bits}")
    lines.append("/// From here up, the rounding error of a product is a normal number.")
    constant("TINY", "Float", mpf(2) ** (1 - bias + 2 * fraction_bits + 4))
    constant("HUGE", "Float", mpf(2) ** -(1 - bias + 2 * fraction_bits + 4))
    lines.append("/// Adding this rounds to an integer, which is then in the low bits.")
    constant("ROUNDER", "Float", 3 * 2 ** (fraction_bits - 1))
    lines.append("/// Past this, `exp` has overflowed or underflowed.")
    constant("EXP_LIMIT", "Float", 110 if single else 760)
    lines.append("/// Up to this, three parts of pi / 2 are enough to reduce an angle.")
    constant("SMALL_ANGLE_LIMIT", "Float", 2**16 if single else 2**30)
    constant("SQRT_HALF", "Float", sqrt(0.5))
    constant("TWO_OVER_PI", "Float", 2 / pi)
    in_parts("LN_2", log(2))
    in_parts("LOG2_E", 1 / log(2))
    in_parts("LOG10_E", 1 / log(10))
    in_parts("TWELFTH", mpf(1) / 12)
    in_parts("HALF_PI", pi / 2, ("", "_LOW", "_LOWEST"))
    count = 6 if single else 20
    words = ", ".join(f"0x{int(2 / pi * 2 ** (64 * word)) % 2**64:016x}" for word in range(count))
    lines.append("/// The bits of 2 / pi. The binary point follows the first word.")
    constant("TWO_OVER_PI_BITS", f"[u64; {count}]", f"[{words}]")

    def of_root(function):
        return lambda x: function(sqrt(x))

    def near_zero(function):
        return lambda x: function(x if abs(x) > 1e-20 else mpf("1e-20"))

    polynomial("exp_series", "`(exp(x) - 1 - x) / x^2`", near_zero(lambda x: (exp(x) - 1 - x) / x**2), (-0.35, 0.35), (6, 11))
    if single:
        polynomial("ln_series", "`(ln(1 + x) - x) / x^2`", near_zero(lambda x: (log(1 + x) - x) / x**2), (-0.293, 0.415), (9, 0))
    polynomial(
        "ln_ratio_series",
        "`(ln((2 + u) / (2 - u)) - u - u^3 / 12) / u^5` with `x = u^2`",
        of_root(lambda u: (log((2 + u) / (2 - u)) - u - u**3 / 12) / u**5),
        (0, 0.118),
        (3, 8),
    )
    polynomial("sin_series", "`(sin(r) - r) / r^3` with `x = r^2`", of_root(lambda r: (sin(r) - r) / r**3), (0, 0.625), (3, 6))
    polynomial("cos_series", "`(cos(r) - 1) / r^2` with `x = r^2`", of_root(lambda r: (cos(r) - 1) / r**2), (0, 0.625), (4, 7))
    polynomial("asin_series", "`(asin(r) - r) / r^3` with `x = r^2`", of_root(lambda r: (asin(r) - r) / r**3), (0, 0.25), (6, 13))
    polynomial("atan_series", "`(atan(r) - r) / r^3` with `x = r^2`", of_root(lambda r: (atan(r) - r) / r**3), (0, 1), (9, 21))
    polynomial("cbrt_estimate", "`cbrt(x)`, roughly", cbrt, (1, 2), (6, 6))
    return "\n".join(lines) + "\n"


for name, single in [("f32", True), ("f64", False)]:
    path = pathlib.Path(__file__).parent / "src/legalize/library/source" / f"constants_{name}.rs"
    path.write_text(source(single))
    subprocess.run(["rustfmt", path], check=True)
