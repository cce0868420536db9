"""An error is data, and no part of the library spells an option for a front end."""

import ast
import pickle
import re
from dataclasses import fields
from pathlib import Path

import pytest

import diagnostics as dx
from diagnostics.cli.arguments import as_flag
from diagnostics.cli.usage import USAGES
from diagnostics.errors import AmbiguousInputError, Message, Option, Place, spelled
from diagnostics.inputs.options import Options

ROOT = Path(__file__).parents[1]
SOURCE = sorted([*(ROOT / "diagnostics").rglob("*.py"), *(ROOT / "pages").glob("*.py")])


def refusal(source, **options):
    with pytest.raises(dx.InputError) as caught:
        dx.read(source, **options)
    return caught.value


def test_an_error_holds_its_place_and_its_options(write):
    error = refusal(write("label,p_a,p_b\na,.5,.5\n\nb,.4,.1\n"))
    assert error.place == Place("in.csv", line=4, columns=("p_a", "p_b"))
    assert error.options == (Option("kind", "logits"), Option("normalize", True))
    assert "set normalize=True." in str(error)
    assert "--" not in str(error)
    assert "set --kind logits. " in error.spelled(as_flag)


def test_a_question_holds_its_candidates(write):
    error = refusal(write("y,old,new\n1,.5,.9\n0,.5,.2"))
    assert (error.option, error.choices) == ("scores", ("old", "new"))
    assert error.place == Place("in.csv")


@pytest.mark.parametrize(
    "content",
    ["label,p_a,p_b\na,.5,oops\nb,.5,.5\nb,.5,.5", "y,old,new\n1,.5,.9\n0,.5,.2", "a,b\nx,y"],
)
def test_an_error_survives_the_way_from_another_process(write, content):
    error = refusal(write(content))
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), vars(copy)) == (type(error), vars(error))
    assert copy.spelled(as_flag) == error.spelled(as_flag)
    assert isinstance(copy, AmbiguousInputError) == ("old" in content)


def test_users_text_is_never_taken_for_an_option():
    message = Message("{kind} --label fit=", Message(" or ", Option("fit")))
    assert spelled(message, lambda option: "X") == "{kind} --label fit= or X"


def test_the_reading_line_is_spelled_for_python_too(write):
    run = dx.read(write("label,p_1,weight\n1,.9,70\n0,.2,80"))
    assert run.origin.reading.endswith("(see weight=)")
    assert dx.check_loss(run).to_dict(as_flag)["reading"].endswith("(see --weight)")


def test_no_flag_is_spelled_outside_the_command_line():
    names = "|".join(field.name.replace("_", "-") for field in fields(Options))
    flag = re.compile(
        rf"(?<!serve )--({names}|by|n-classes|max-loss|other-scores|recalibrated|rows)\b"
    )
    outside = [path for path in SOURCE if "cli" not in path.parts and path.name != "launch.py"]
    assert len(outside) > 100
    assert [str(path) for path in outside if flag.search(path.read_text())] == []


def test_each_option_that_a_message_mentions_exists(cli, capsys):
    flags = ""
    for usage in USAGES:
        with pytest.raises(SystemExit):
            cli(usage.name, "--help")
        flags += capsys.readouterr().out
    mentioned = set()
    for path in SOURCE:
        for node in ast.walk(ast.parse(path.read_text())):
            is_option = isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Option"
            if is_option and isinstance(node.args[0], ast.Constant):
                mentioned.add(as_flag(Option(node.args[0].value)))
    assert "--labels-file" in mentioned
    assert mentioned <= set(re.findall(r"--[\w-]+", flags))
