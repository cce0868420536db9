"""The manual's `python` and `console` blocks run, and its tables agree with the product."""

import os
import re
import shlex
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

import diagnostics as dx
from benchmarks import data
from diagnostics.checks.several import several
from diagnostics.cli.arguments import parser
from diagnostics.cli.usage import USAGES
from tests.helpers import pets, training_log

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"```(python|console)\n(.*?)```", re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in MANUAL if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_examples_run(cli, random, page):
    table = pets()
    labels, logits = data.calibrated(random, len(table), 3, 3)
    table.loc[:, "label":] = data.predictions_table(
        np.array(["cat", "dog", "bird"])[labels], logits.astype(float)
    ).to_numpy()
    table.to_csv("predictions.csv", index=False)
    table.assign(p_cat=0.4, p_dog=0.3, p_bird=0.3).to_csv("baseline.csv", index=False)
    pd.DataFrame(logits / 20).add_prefix("logit_").assign(label=random.permutation(labels)).to_csv(
        "step0.csv", index=False
    )
    epochs = [pets(rows=200, scale=epoch).assign(epoch=epoch) for epoch in (1, 2, 3)]
    pd.concat(epochs).to_csv("epochs.csv", index=False)
    training_log(overfits=True).to_csv("metrics.csv", index=False)
    training_log().to_csv("healthy.csv", index=False)
    pets(1, 300).to_csv("train.csv", index=False)
    pets(2, 100).to_csv("test.csv", index=False)
    features, y = load_iris(return_X_y=True, as_frame=True)
    features.assign(label=y).to_csv("table.csv", index=False)
    scope = {"X": features, "y": y, "model": LogisticRegression(max_iter=500).fit(features, y)}
    for language, code in BLOCK.findall(page.read_text()):
        needs_torch = "import torch" in code and not os.environ.get("REQUIRE_TORCH")
        if language == "python" and not (needs_torch and find_spec("torch") is None):
            exec(code, scope)
        for line in code.splitlines() if language == "console" else ():
            assert cli(*shlex.split(line)[1:])[0] == 0, line


def test_each_listed_layout_gives_its_truth_80_percent(write):
    layouts = re.findall(r"\| `(.+,.+)` \| `(.+)` \|", (ROOT / "docs" / "inputs.md").read_text())
    assert len(layouts) > 10
    for header, row in layouts:
        other = "\n1,1,0.8" if "prediction_label" in header else ""
        assert dx.read(write(f"{header}\n{row}{other}")).losses[0] == pytest.approx(
            -np.log(0.8), abs=1e-4
        ), header


def described(*headings):
    """What the first cells of the reference's tables name, under the headings that start so."""
    names = set()
    for section in re.split(r"\n#+ ", (ROOT / "docs" / "reference.md").read_text("utf-8")):
        if section.startswith(headings):
            for first_cell in re.findall(r"^\| (`.+?) \| .{10,} \|$", section, re.MULTILINE):
                names.update(re.findall(r"`([^` ]+)[^`]*`", first_cell))
    return names


# The keys inside these are data, such as the names of classes.
MAPPINGS = {"class_mapping", "recalibrated_loss", "bias", "passed_over", "percentiles", "verdicts"}


def keys_of(value, path=""):
    """Every key in some JSON, the nested ones as `outer.inner`."""
    if isinstance(value, list):
        for item in value:
            yield from keys_of(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield path + key
            if key not in MAPPINGS:
                yield from keys_of(item, f"{path}{key}.")


def results_by_heading(random):
    """Results with a fault each, so that their lists and objects are filled."""
    from_logits = dx.Predictions.from_logits
    labels, logits = data.calibrated(random, 2000, 3, 3)
    north = np.arange(2000) < 600
    runs = [from_logits(labels, scale * logits) for scale in (1, 2, 3)]
    biased = from_logits(labels, logits + np.outer(north, [3, 0, 0]), extra={"north": north})
    outcomes, log_odds = data.binary(random, 4000)
    binary = [from_logits(outcomes, z) for z in (2 * log_odds + 2, log_odds**3)]
    binary.append(dx.Predictions.from_probabilities(outcomes, expit(3 * log_odds).round(1)))
    noise = random.normal(0, 0.1, logits.shape)
    starts = [50 * noise, noise + np.array([4, 0, 0]), np.tile(noise, 4)]
    features = 1000 * random.normal(size=logits.shape)
    models = [MLPClassifier(), LogisticRegression()]
    curve = dx.check_curve(dx.read_curve(training_log(overfits=True)), n_classes=10)
    logged = f"{dx.check_loss(runs[0], unit='bits').loss:.6f}"
    return {
        "every result": [several([dx.check_loss(runs[0])])],
        "`loss`": [dx.check_loss(runs[0], logged=logged)],
        "`init FILE`": [dx.check_init(from_logits(labels, z)) for z in starts]
        + [dx.check_model(model, features, labels) for model in models],
        "`init` without": [dx.expected_init_loss(3)],
        "`curve`": [curve],
        "`calibration`": [dx.check_calibration(run, by_class=True) for run in [biased, *binary]],
        "`slices`": [dx.find_slices(biased, by="north")],
        "`labels`": [dx.find_suspect_labels(runs[0])],
        "`compare`": [dx.compare(*runs[:2], paired=paired) for paired in (True, False)],
        "a leaderboard": [dx.rank_runs(runs), dx.compare_checkpoints(runs)],
        "`report`": [dx.diagnose(runs[0]), dx.check_gates(runs[0])],
    }


def test_the_reference_describes_every_json_key_and_no_other(random):
    common = described("Keys of every result")
    for heading, results in results_by_heading(random).items():
        keys = {key for result in results for key in keys_of(result.to_dict())}
        keys = {key for key in keys if not key.startswith("runs.")}  # whole results again
        keys -= {f"logged.{key}" for key in common}
        assert keys - common == described(f"Keys of {heading}") - common, heading


def test_the_reference_describes_every_finding_code_and_no_other():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "diagnostics").rglob("*.py"))
    codes = re.findall(r'(?:FindingKind\(\s*|replace\(\w+, code=)"([a-z-]+)"', source)
    assert set(codes) == described("Findings of")


def test_the_reference_describes_every_option_and_no_other(capsys):
    flags = set()
    for usage in USAGES:
        with pytest.raises(SystemExit):
            parser().parse_args([usage.name, "--help"])
        listed = re.findall(r"^  (-.+?)(?:  |$)", capsys.readouterr().out, re.MULTILINE)
        flags.update(re.findall(r"(?<![\w-])-[a-z-]+", " ".join(listed)))
    assert flags - {"-h", "--help"} == described("Options", "Reading options", "Gates")
    assert {usage.name for usage in USAGES} == described("Command line")


def test_the_reference_describes_every_public_name():
    names = re.findall(r" as (\w+)", (ROOT / "diagnostics" / "__init__.pyi").read_text())
    names += [f"Predictions.{name}" for name in vars(dx.Predictions) if name.startswith("from_")]
    assert {f"dx.{name}" for name in names} - described("Python") == set()


def anchors(page):
    """Those of its headings, as GitHub spells them."""
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", MANUAL, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_shows_what_its_command_prints(cli):
    readme = (ROOT / "README.md").read_text("utf-8")
    command, shown = re.search(
        r"\$ diagnostics (.+?)\n(.+?)\.\.\.\n```", readme, re.DOTALL
    ).groups()
    assert cli(*shlex.split(command))[1].startswith(shown)
