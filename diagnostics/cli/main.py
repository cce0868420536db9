"""Run a command, print its result, and turn every failure into one message and a status."""

import gc
import io
import json
import os
import sys
from argparse import Namespace
from collections.abc import Sequence

from diagnostics.cli.arguments import as_flag, parser
from diagnostics.cli.option_groups import READING
from diagnostics.cli.progress_bar import progress_bar
from diagnostics.errors import InputError
from diagnostics.text import printable

# The exit statuses. The last two are those that a shell gives for SIGINT and SIGPIPE.
DONE = 0
GATE_FAILED = 1
REFUSED = 2
INTERRUPTED = 130
READER_LEFT = 141

_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # Python's own few hundred would slow the imports


def program() -> int:
    """`main` for a process of its own. Collecting cycles would slow its start and its exit."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        return main()
    finally:
        gc.freeze()


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command that the arguments name (by default, this process's). Returns its status."""
    if arguments is None:
        arguments = sys.argv[1:]
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a class name may not fit the terminal's encoding
    try:
        args = parser().parse_args(arguments or ["--help"])
        if args.command == "serve":
            return _serve(args)
        return _answer(args)
    except InputError as error:
        return _refuse(error.spelled(as_flag))
    except MemoryError:
        return _refuse("This machine's memory ran out. Pass a part of the rows.")
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return READER_LEFT


def _refuse(message: str) -> int:
    print(f"error: {printable(message)}", file=sys.stderr)
    return REFUSED


def _serve(args: Namespace) -> int:
    from diagnostics.ui.launch import Launch, serve

    launch = Launch(args.file, READING.given(args), args.unit)
    return serve(launch, args.address, args.port, args.allow_host, open_browser=not args.no_browser)


def _answer(args: Namespace) -> int:
    # Imported only now, so that the help is instant and Ctrl-C is caught from the start.
    from diagnostics.cli.commands import COMMANDS
    from diagnostics.views.output.display import as_text

    with progress_bar():  # showing a result can take long too, as its panels are worked out then
        result = COMMANDS[args.command](args)
        if args.json:
            text = json.dumps(result.to_dict(as_flag), allow_nan=False)
        else:
            text = as_text(result, as_flag)
    print(text, flush=True)
    if args.command == "check" and result.verdict == "fail":
        return GATE_FAILED
    return DONE
