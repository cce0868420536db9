"""The named numbers in one printed line. A number takes its name from the words before it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from diagnostics.inputs.logs import naming

EPOCH = "epoch"
COUNT = "count"  # a counter with no name, as in [15] or 3/10
TOTAL = "out of"  # the end of a progress bar's count
RUN_WORDS = ("fold", "trial", "run", "seed")

NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|(?:nan|inf(?:inity)?)\b)"
_NUMBER = re.compile(rf"(?:(?<![\w.])|(?<=epoch)|(?<=step)|(?<=iter)){NUMBER}", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r",\d+(?:e[-+]?\d+)?(?![.\d])", re.IGNORECASE)
_THOUSANDS = re.compile(r"(?:,\d+)+(?![.\d])")
_COLOUR_OR_CLOCK = re.compile(
    r"\x1b\[[\d;?]*[A-Za-z]|[\0\b]|(?:INFO|DEBUG)\b"
    r"|\d+([-/])\d+\1\d+T?|(?:\d+/\d+ )?\d+:\d+:\d+(?:[.,]\d+)?"
)
_UNIT = re.compile(r"^(?:/ *|[A-Za-z%][\w/]*)")  # that clings to the number before
_BEFORE_A_VALUE = re.compile(
    r"""['"]? *(?:(?:[:=]|-+>)\s*)?(?:(?:tensor|array|Tensor|np\.\w+)\()?['"\[#]? *$"""
)
_BETWEEN_NAMES = re.compile(r"""[,;:=|\t\[\]{}"<>*]|(?<!\w)'| -+ | {3}|[\u2500-\u259f]|\($""")
_WORD = re.compile(r"[^\W\d][\w/.'@-]*")
_LONE_WORD = re.compile(r"(?<![\w./])[A-Za-z]+(?![\w/]|\.\w)")
_OUT_OF = re.compile(r" */ *(\d+)")
_GOES_WITH_A_COUNT = re.compile(r"(?: *\[ *\d+)? */ *\d")  # as in 3/10 and 3 [20/50]
_PRINTED_TENSOR = re.compile(r"\s*tensor\(.*grad_fn=<(\w*?(?:Loss|CrossEntropy))")
_PROGRESS = re.compile(r"%\||[\u2500-\u259f]{2}|\[[=>.]{5}|^\s*\d+/\d+ ")
_LOSS_THEN_SPLIT = re.compile(r"loss train\w*", re.IGNORECASE)  # as in "loss train 0.5 val 0.6"
_MORE_OF_A_LIST = re.compile(r",? +\d+\.")
_REMARK = re.compile(r" *\((\w+)\)")
_BEST = re.compile(r"\bbest\b", re.IGNORECASE)
_LINKING = frozenset({"on", "at", "in", "for", "after", "over", "this", "one", "last", "was"})
_MOST_WORDS = 3  # of a name
_MOST_MENTIONS = 3  # of one loss in a line: with more, its first would stand for many steps
_LONGEST_LABEL = 80


class Field(NamedTuple):
    """A number's name, and where the number stands in its line."""

    name: str
    start: int
    end: int


def plain(line: str) -> str:
    """The line with spaces in place of colours, dates and the like, so that all else stays put."""
    return _COLOUR_OR_CLOCK.sub(lambda found: " " * len(found[0]), line)


def heading_in(line: str) -> list[str]:
    """The names of the columns, if the line heads a table of losses that is aligned by spaces."""
    names = re.split(r"[ |]{2,}", line.strip(" |"))
    is_a_heading = len(names) > 1 and not _NUMBER.search(line) and not re.search("[,;:\t]", line)
    return names if is_a_heading and any(map(naming.is_loss, names)) else []


def fields_in(line: str, heading: Sequence[str] = ()) -> list[Field]:
    """The fields of a plain line, which may be a row below this heading."""
    numbers = list(_NUMBER.finditer(line))
    if not numbers or _BEST.search(line, 0, numbers[0].start()):  # it recalls an earlier step
        return []
    if tensor := _PRINTED_TENSOR.match(line):
        return [Field(tensor[1], *numbers[0].span())]
    fields = _in_columns(line, heading)
    if fields:
        numbers = [number for number in numbers if number.start() >= fields[-1].end]
    fields += _with_splits(line, list(_labelled(line, numbers)))
    losses = Counter(field.name for field in fields if naming.is_loss(field.name))
    if max(losses.values(), default=0) > _MOST_MENTIONS:
        return []
    fields = _with_counts(line, numbers, fields)
    first_of_each_name: dict[str, Field] = {}
    for field in fields:
        first_of_each_name.setdefault(field.name, field)
    return list(first_of_each_name.values())


def _in_columns(line: str, heading: Sequence[str]) -> list[Field]:
    cells = list(re.finditer(r"[^\s|]+", line))[: len(heading)]
    numbers = [_NUMBER.match(line, cell.start()) for cell in cells]
    if len(cells) < len(heading) or not all(numbers):
        return []
    names = [_counter_name([name]) or name for name in heading]
    return [Field(name, *found.span()) for name, found in zip(names, numbers, strict=True) if found]


def _labelled(line: str, numbers: list[re.Match[str]]) -> Iterator[Field]:
    """The numbers that have a name."""
    end = 0
    second = ""  # as in "train/val loss: 0.3/0.4"
    announced = ""  # as by "loss at step 5: 0.3"
    of_both_sets = ""  # as in "loss 0.3 (train) 0.4 (val)"
    for number in numbers:
        if number.start() < end:
            continue
        before = _UNIT.sub("", line[end : number.start()]) if end else line[: number.start()]
        words = _label(before)
        counter = _counter_name(words)
        name = counter or _measure_name(words) or (announced if ":" in before else "")
        if before.endswith("[") and _MORE_OF_A_LIST.match(line, number.end()):
            name = ""
        if line[end : number.start()] == "/":
            name = second
            second = ""
        else:
            name, second = _of_two_sets(name)
        end = number.end()
        if name and number[0].lstrip("-").isdecimal():
            rest = _rest_of_number(line, end, is_counter=bool(counter))
            end = rest.end() if rest else end
        span = (number.start(), end)
        remark = _REMARK.match(line, end)
        if remark and not counter and naming.is_only_a_split(remark[1]):
            of_both_sets = name or of_both_sets
            name = f"{of_both_sets} {remark[1]}".strip()
            end = remark.end()
        if name:
            yield Field(name, *span)
        announced = _loss_name(words[:-1]) if counter else ""


def _of_two_sets(name: str) -> tuple[str, str]:
    """The two names in "train/val loss". Any other name has no second."""
    found = re.search(r"(\w+)/(\w+) (.+)", name)
    if not found or not all(map(naming.is_only_a_split, found.groups()[:2])):
        return name, ""
    return f"{found[1]} {found[3]}", f"{found[2]} {found[3]}"


def _rest_of_number(line: str, end: int, is_counter: bool) -> re.Match[str] | None:
    """A comma between digits sets off a counter's thousands, and any other number's decimals."""
    return (_THOUSANDS if is_counter else _DECIMAL_COMMA).match(line, end)


def _label(before: str) -> list[str]:
    """The words that stand directly before a number."""
    text = _BEFORE_A_VALUE.sub("", before[-_LONGEST_LABEL:], count=1)
    return _WORD.findall(_BETWEEN_NAMES.split(text)[-1])


def _counter_name(words: list[str]) -> str:
    if not words or any(word == "per" or naming.is_metric(word) for word in words[-2:]):
        return ""
    last = words[-1].casefold().rstrip("._")
    if naming.is_epoch(last):
        return last if last.endswith("s") else EPOCH
    if naming.is_step(last) or last in RUN_WORDS:
        return "global_step" if words[-2:] == ["global", "step"] else last
    return ""


def _measure_name(words: list[str]) -> str:
    """Nothing for a sentence about a loss, such as "val_loss improved from"."""
    if any(map(naming.is_loss, words)):
        return _loss_name(words)
    name = " ".join(words[-_MOST_WORDS:])
    return "" if naming.is_counter(name) else name


def _loss_name(words: list[str]) -> str:
    places = [place for place, word in enumerate(words) if naming.is_loss(word)]
    if not places:
        return ""
    after = [word for word in words[places[-1] + 1 :] if word.casefold() not in _LINKING]
    if naming.subject(" ".join(after)):
        return ""
    return " ".join([*words[: places[-1] + 1][-_MOST_WORDS:], *filter(naming.split_of, after)])


def _with_splits(line: str, fields: list[Field]) -> list[Field]:
    """A word such as "Test" holds for the losses after it: "Test set: average loss 0.3"."""
    named: list[Field] = []
    split = ""
    end = 0
    for field in fields:
        said = [
            word for word in _LONE_WORD.findall(line, end, field.start) if naming.split_of(word)
        ]
        end = field.end
        name = field.name
        follows_a_loss = any(naming.is_loss(own.name) for own in named)
        is_whole = line[field.start : field.end].isdecimal()
        is_a_count = is_whole and _GOES_WITH_A_COUNT.match(line, field.end) is not None
        if said and (is_a_count or not naming.split_of(name) or follows_a_loss):
            split = said[-1]
        if naming.is_only_a_split(name) and is_a_count:
            continue
        if naming.is_only_a_split(name) and named and _LOSS_THEN_SPLIT.fullmatch(named[-1].name):
            name = f"loss {name}"
        elif naming.is_loss(name) and not naming.split_of(name):
            name = f"{split} {name}".strip()
        named.append(field._replace(name=name))
    return named


def _with_counts(line: str, numbers: list[re.Match[str]], fields: list[Field]) -> list[Field]:
    """With the counters that have no name. Of two, the first counts the epochs."""
    taken = {field.start for field in fields}
    counts = [own for own in numbers if own.start() not in taken and _is_a_count(line, own)]
    is_progress = _PROGRESS.search(line) is not None
    if not counts or (not is_progress and any(naming.is_step(field.name) for field in fields)):
        return fields
    counts = counts[-2:]
    if len(counts) > 1:
        fields = [*fields, Field(EPOCH, *counts.pop(0).span())]
    total = _OUT_OF.match(line, counts[0].end())
    if total and is_progress:
        fields = [*fields, Field(TOTAL, *total.span(1))]
    return [*fields, Field(COUNT, *counts[0].span())]


def _is_a_count(line: str, number: re.Match[str]) -> bool:
    before = line[: number.start()].rstrip()
    after = line[number.end() :]
    if not number[0].isdecimal() or before.endswith("/"):
        return False
    if not before:
        return re.match(r":?\s|/", after) is not None
    is_in_brackets = re.search(r"\[( *\d+,)?$", before) and re.match(r"(, *\d+)?\]", after)
    return bool(is_in_brackets or _GOES_WITH_A_COUNT.match(after))
