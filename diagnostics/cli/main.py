"""Run a command, print its result, and turn every failure into one message and a status."""

import gc
import io
import json
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from diagnostics.cli.arguments import as_flag, parser
from diagnostics.errors import InputError
from diagnostics.progress import listening
from diagnostics.text import printable

_BAR = 30


def program() -> int:
    """`main` for a process of its own. Collecting cycles would slow its start and its exit."""
    gc.set_threshold(200_000)
    try:
        return main()
    finally:
        gc.freeze()


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        return _run(sys.argv[1:] if arguments is None else arguments)
    except InputError as error:
        return _refuse(error.spelled(as_flag))
    except MemoryError:
        return _refuse("This machine's memory ran out. Pass a part of the rows.")
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def _refuse(message: str) -> int:
    print(f"error: {printable(message)}", file=sys.stderr)
    return 2


def _run(arguments: Sequence[str]) -> int:
    args = parser().parse_args(arguments or ["--help"])
    # Only now, so that --help is instant and Ctrl-C is caught from the start.
    from diagnostics.cli.commands import COMMANDS, reading_options
    from diagnostics.views.output.display import as_text

    if args.command == "serve":
        from diagnostics.ui.launch import Launch, serve

        launch = Launch(args.file, reading_options(args), args.unit)
        return serve(
            launch, args.address, args.port, args.allow_host, open_browser=not args.no_browser
        )
    with _progress_bar():
        result = COMMANDS[args.command](args)
        text = (
            json.dumps(result.to_dict(as_flag), allow_nan=False)
            if args.json
            else as_text(result, as_flag)
        )
    print(text, flush=True)
    return int(args.command == "check" and result.verdict == "fail")


@contextmanager
def _progress_bar() -> Iterator[None]:
    shown_from, drawn = time.monotonic() + 0.5, False

    def draw(task: str, done: float) -> None:
        nonlocal drawn
        if sys.stderr.isatty() and time.monotonic() > shown_from:
            drawn = True
            print(
                f"\r\x1b[K{task} [{'#' * round(done * _BAR):<{_BAR}}] {done:.0%}",
                end="",
                file=sys.stderr,
                flush=True,
            )

    try:
        with listening(draw):
            yield
    finally:
        if drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
