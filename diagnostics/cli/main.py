"""Run a command, print its result, and turn every failure into one message and a status."""

import gc
import json
import sys
import traceback
from argparse import Namespace
from collections.abc import Sequence

from diagnostics import __version__
from diagnostics.cli import streams
from diagnostics.cli.arguments import as_flag, parser
from diagnostics.cli.option_groups import READING
from diagnostics.cli.progress_bar import progress_bar
from diagnostics.errors import InputError

# The exit statuses. The last two are those that a shell gives for SIGINT and SIGPIPE.
DONE = 0
GATE_FAILED = 1  # and nothing else: a CI job must be able to blame the model
REFUSED = 2  # the input cannot be used, or the output cannot be written
BUG = 3
INTERRUPTED = 130
READER_LEFT = 141

_OBJECTS_BETWEEN_COLLECTIONS = 400_000  # Python's own few hundred would slow the imports


def program() -> int:
    """`main` for a process of its own, which must end with one of our statuses."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        return main()
    except Exception:  # Python would exit with 1
        return _report_bug()
    finally:
        streams.drop_unwritten()
        gc.freeze()  # a last collection would slow the exit


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command that the arguments name (by default, this process's). Returns its status."""
    if arguments is None:
        arguments = sys.argv[1:]
    streams.accept_any_text()
    try:
        args = parser().parse_args(arguments or ["--help"])
        if args.command == "serve":
            return _serve(args)
        if args.command == "report":
            return _report(args)
        return _answer(args)
    except InputError as error:
        return _refuse(error.spelled(as_flag))
    except MemoryError:
        return _refuse("This machine's memory ran out. Pass a part of the rows.")
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # the reader, such as head, has seen enough
        return READER_LEFT


def _refuse(message: str) -> int:
    streams.print_error(f"error: {message}")
    return REFUSED


def _report_bug() -> int:
    streams.print_error(
        *traceback.format_exc().splitlines(),
        f"error: This is a bug in Loss Diagnostics {__version__}. Please report it, with the "
        "command and the lines above.",
    )
    return BUG


def _serve(args: Namespace) -> int:
    from diagnostics.ui.launch import Launch, serve

    launch = Launch(args.file, READING.given(args), args.unit)
    try:
        serve(launch, args.address, args.port, args.allow_host, open_browser=not args.no_browser)
    except SystemExit as stop:  # Streamlit always ends so
        if stop.code:  # it has said why, such as a port in use
            return REFUSED
    return DONE


def _report(args: Namespace) -> int:
    from diagnostics.views.output import drawing

    with drawing.in_a_second_process():  # first, so that it starts up while this one does
        return _answer(args)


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
    streams.print_output(text)
    if args.command == "check" and result.verdict == "fail":
        return GATE_FAILED
    return DONE
