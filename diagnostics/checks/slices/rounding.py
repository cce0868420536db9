"""Round numbers for the bounds of a rule: "age > 65" reads better than "age > 64.83"."""

import math

_DIGITS = 15  # as many as a float holds
_ROUNDING_ERROR = 1e-9


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but not including, `high`.

    >>> roundest(63.2, 67.9), roundest(0.118, 0.124), roundest(-3.0, 8.0)
    (65.0, 0.12, 0.0)
    """
    if not high > low:
        return low
    if low <= 0 and high > 0:
        return 0.0
    leading_power = math.floor(math.log10(max(abs(low), abs(high))))
    for power in range(leading_power, leading_power - _DIGITS, -1):
        for step in (10.0**power, 10.0**power / 2):
            value = _next_multiple(low, step)
            if value >= low and value < high:
                return value
    return low


def _next_multiple(value: float, step: float) -> float:
    multiple = math.ceil(value / step - _ROUNDING_ERROR) * step
    return float(f"{multiple:.{_DIGITS}g}")  # 3 * 0.1 is 0.30000000000000004
