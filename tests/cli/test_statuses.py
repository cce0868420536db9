"""The exit status says whether a gate failed, or the input was refused."""

import pytest


@pytest.mark.parametrize(
    ("arguments", "status", "first_words"),
    [
        ("good.csv --max-loss 0.9 --no-worse-than sure.csv", 0, ["PASS", "PASS", "Read"]),
        ("good.csv --max-loss 0.1", 1, ["FAIL", "Read"]),
        ("good.csv --init", 1, ["FAIL", "Read"]),
        ("sure.csv --calibrated", 1, ["FAIL", "Read"]),
        ("sure.csv --no-worse-than good.csv", 1, ["FAIL", "Read"]),
        ("good.csv --no-worse-than good.csv", 0, ["PASS", "Read"]),
        ("good.csv --no-worse-than tags.csv", 2, ["error:"]),
        ("absent.csv --max-loss 1", 2, ["error:"]),
    ],
)
def test_gates(cli, arguments, status, first_words):
    found, text = cli("check", *arguments.split())
    assert found == status
    assert [line.split()[0] for line in text.splitlines()] == first_words


def test_a_gate_that_cannot_tell_never_prints_a_pass(cli, write):
    path = write("label,p_1\n1,0.6\n0,0.5\n1,0.5\n0,0.3")
    status, text = cli("check", path)
    assert status == 2
    assert "--max-loss" in text
    status, text = cli("check", path, "--calibrated", "--max-loss", "1")
    assert (status, [line[:4] for line in text.splitlines()]) == (0, ["PASS", "NOTE", "Read"])


def test_missing_scores_fail_any_gate(cli, write):
    status, text = cli("check", write("label,p_1\n1,0.9\n0,nan"), "--max-loss", "9")
    assert status == 1
    assert "FAIL  missing-scores" in text


def test_a_failing_verdict_is_no_failed_gate(cli):
    status, text = cli("init", "good.csv")
    assert text.startswith(("FAIL", "WARN"))
    assert status == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("loss", "required: FILE"),
        ("loss good.csv --label nope", "no column 'nope'. Correct --label"),
        ("loss good.csv --rows good.csv", "is an input"),
        ("loss good.csv --rows no/such/a.csv", "Cannot write no/such/a.csv"),
        ("calibration good.csv --bins 0", "bins"),
        ("init", "describe the task with --n-classes"),
        ("init good.csv --batch-size 8", "--batch-size describes a run without a file"),
        ("init --n-classes 1", "classes"),
        ("init --class-counts 1,nan", "list of numbers"),
        ("compare good.csv", "needs two runs"),
        ("slices good.csv --by nope", "'nope'"),
    ],
)
def test_bad_input_gets_one_line(cli, arguments, cause):
    status, text = cli(*arguments.split())
    (line,) = text.splitlines()
    assert status == 2
    assert line.startswith("error: ")
    assert cause in line
