"""A number as someone's code printed it. Its digits say how closely a variant must give it."""

from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any

from diagnostics.errors import InputError, Option
from diagnostics.maths.arrays import as_array
from diagnostics.text import bare_number, number, quoted

_LONGEST = 100  # characters: far more than any float is printed with
_MOST_EXPONENT = 300  # of ten: a float holds little more
_DIGITS_SHOWN = (4, 8)  # the fewest and the most, of a value that stands beside the number


@dataclass(frozen=True)
class Printed:
    """`text` stands for any number within `rounding` of `value`. It has `digits` that count."""

    text: str
    value: float
    digits: int
    rounding: float

    def shown_beside(self, value: float) -> str:
        """Another value, with a digit more than this one, so that the two can be compared."""
        fewest, most = _DIGITS_SHOWN
        return number(value, min(max(self.digits + 1, fewest), most))


def read_printed(logged: Any) -> Printed:
    """Text keeps its zeros at the end. A float, or a tensor of one, has the digits of its repr.

    >>> read_printed("0.50").digits, read_printed(0.50).digits
    (2, 1)
    """
    text = bare_number(_as_text(logged))
    try:
        decimal = Decimal(text)
        value = float(decimal)
    except (InvalidOperation, ValueError):
        raise _not_a_number(text) from None
    _, digits, exponent = decimal.as_tuple()
    if not isinstance(exponent, int):  # NaN or infinity
        return Printed(str(value), value, digits=0, rounding=0.0)
    if len(text) > _LONGEST or abs(decimal.adjusted()) > _MOST_EXPONENT:
        raise _not_a_number(text)
    return Printed(text, value, len(digits), rounding=10.0**exponent / 2)


def _as_text(logged: Any) -> str:
    if isinstance(logged, str):
        return logged
    values = as_array(logged, "logged loss")
    if values.size != 1:
        raise InputError("Give one number for ", Option("logged"), f", not {values.size:,}.")
    return str(values.flat[0])


def _not_a_number(text: str) -> InputError:
    return InputError(
        f"{quoted(text)} cannot be read as a loss. Give ",
        Option("logged"),
        " as one number with a decimal point and no commas, such as 0.539.",
    )
