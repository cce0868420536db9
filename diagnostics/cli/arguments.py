"""The parser of the command line, and how an option is spelled on it.

Nothing here imports NumPy, so that the help is instant.
"""

import shlex
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from typing import NoReturn

from diagnostics import __version__
from diagnostics.cli.streams import print_output
from diagnostics.cli.usage import USAGES, Usage
from diagnostics.errors import Command, InputError, Option

_COMMANDS_IN_EXAMPLES = 4  # of the help that lists all commands


def as_flag(option: Option) -> str:
    """An option as it is typed on the command line."""
    if isinstance(option, Command):
        return f"diagnostics {option.name}"
    prefix = "--no-" if option.value is False else "--"
    flag = prefix + option.name.replace("_", "-")
    if isinstance(option.value, str):
        return f"{flag} {shlex.quote(option.value)}"
    return flag


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """A mistyped command gets one line, as any other bad input does."""
        raise InputError(f"{message}. See {self.prog} --help.")

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        """Ends the help and the version. argparse does not look whether they could be printed."""
        print_output("", end="")
        super().exit(status, message)


def parser() -> ArgumentParser:
    """The parser of all commands. The chosen one's name is parsed as `command`."""
    examples = [usage.examples[0] for usage in USAGES[:_COMMANDS_IN_EXAMPLES]]
    top = _Parser(
        prog="diagnostics",
        description="Is my classifier's loss what it should be, and if not, why?",
        epilog=_epilog(examples),
        formatter_class=RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=__version__)
    commands = top.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for usage in USAGES:
        command = commands.add_parser(
            usage.name,
            help=usage.about,
            description=usage.about[0].upper() + usage.about[1:],
            epilog=_epilog(usage.examples),
            formatter_class=RawDescriptionHelpFormatter,
        )
        _add_arguments(command, usage)
    return top


def _add_arguments(command: ArgumentParser, usage: Usage) -> None:
    add = command.add_argument
    add("file", metavar="FILE", nargs=usage.file_count, help=usage.file_help)
    usage.add_options(command)
    add(
        "--unit",
        choices=("nats", "bits"),
        default="nats",
        help="the unit of every loss (default: nats)",
    )
    if usage.name != "serve":
        add("--json", action="store_true", help="print the result as JSON")
    for group in usage.groups:
        group.add_to(command)


def _epilog(examples: Sequence[str]) -> str:
    lines = [f"  diagnostics {example}" for example in examples]
    return "\n".join(["examples:", *lines])
