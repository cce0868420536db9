"""What a user can say about a file, where the file leaves it open."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from diagnostics.errors import InputError
from diagnostics.maths.scores import Kind

Names = str | Sequence[Any] | None


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords of `read`. docs/reference.md describes each."""

    label: Names = None
    scores: Names = None
    kind: Kind | None = None
    classes: Names = None
    positive: Any = None
    predicted: str | None = None
    task: str | None = None
    labels_file: Any = None
    id: str | None = None
    weight: str | None = None
    where: str | Sequence[str] | Mapping[str, Any] | None = None
    ignore_label: Any = -100
    normalize: bool = False
    encoding: str | None = None
    sheet: str | None = None
    model: Any = None
    trust_pickle: bool = False
    fit: str | None = None
    scheduler: str | None = None
    name: str | None = None

    @property
    def conditions(self) -> list[tuple[str, str]]:
        if isinstance(self.where, Mapping):
            return [(column, str(value)) for column, value in self.where.items()]
        texts = [self.where] if isinstance(self.where, str) else list(self.where or ())
        if bad := [text for text in texts if "=" not in text]:
            raise InputError(f"--where takes COLUMN=VALUE, not {bad[0]!r}.")
        return [(text.partition("=")[0], text.partition("=")[2]) for text in texts]


def split(names: Names) -> list[str]:
    parts = names.split(",") if isinstance(names, str) else () if names is None else names
    return [str(part).strip() for part in parts]
