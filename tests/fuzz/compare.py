"""When two results count as the same. A comparison gives None, or says where they differ."""

import re

import numpy as np

LIBM_CALL = re.compile(r"\b(exp|log|log1p|pow|tanh|sin|cos|erf)f?\(")


def first_difference(call, want, got, agree):
    names = [array.name for array in call.case.arrays] + ["return"]
    for k, (name, a, b) in enumerate(zip(names, want.values, got.values, strict=True)):
        if a.tobytes() == b.tobytes():
            continue
        wrong = np.flatnonzero(~agree(k, a, b) if a.dtype.kind == "f" else a != b)
        if wrong.size:
            at = wrong[0]
            return f"{name}[{at}] is {b[at]}, not {a[at]} ({wrong.size} of {a.size} differ)"
    return None


def bit_for_bit(call, want, got, any_zero=False):
    """C fixes neither the bits of a NaN, nor which zero fmin and fmax give."""
    any_zero = any_zero or bool(re.search(r"fm(in|ax)", str(call.case.body)))

    def agree(_, a, b):
        is_same = (a == b) & (any_zero | (np.signbit(a) == np.signbit(b)))
        return is_same | (np.isnan(a) & np.isnan(b))

    return first_difference(call, want, got, agree)


def is_exact_in_any_order(call, want):
    """Nothing was rounded, and the results have bits to spare for other partial sums."""
    if call.data != "whole" or want.is_inexact or LIBM_CALL.search(str(call.case.body)):
        return False
    reals = [values for values in want.values if values.dtype.kind == "f"]
    reals.append(want.values[-1].astype("f4"))
    return not any((values.view(f"u{values.itemsize}") & 15).any() for values in reals)


def tolerances(call, want, up, down):
    """For each buffer, how far rounding may move it; None if that cannot be bounded.

    Rounding every step up, and every step down, shows how much the program magnifies rounding
    errors. Those runs miss what fusing does to x * y - x * y, hence the term in epsilon."""
    case = call.case
    if case.has_computed_jumps or (case.has_jumps and call.overlap):
        return None
    if call.data == "wild" or want.left_range:
        return None
    epsilon = np.finfo("f4" if re.search(r"float|f\(", str(case)) else "f8").eps
    bounds = []
    for near, high, low in zip(want.values, up.values, down.values, strict=True):
        near = near.astype("f8")
        scale = np.abs(near).max(initial=1)
        spread = np.maximum(np.abs(high - near), np.abs(low - near)).max(initial=0)
        if not spread <= scale / 1000:
            return None
        bounds.append(16 * spread + 64 * float(epsilon) * scale)
    return bounds


def within(call, want, got, bounds):
    return first_difference(call, want, got, lambda k, a, b: np.abs(a - b) <= bounds[k])
