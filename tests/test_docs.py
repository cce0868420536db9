"""The manual's `python` and `console` blocks run, and its tables agree with the product."""

import os
import re
import shlex
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import diagnostics as dx
from benchmarks import data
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


def test_every_json_key_is_in_the_reference():
    reference, run = (ROOT / "docs" / "reference.md").read_text(), dx.read(pets(rows=50))
    checks = (
        dx.check_loss,
        dx.check_init,
        dx.check_calibration,
        dx.find_slices,
        dx.find_suspect_labels,
        dx.check_gates,
    )
    results = [check(run) for check in checks] + [dx.compare(run, run), dx.expected_init_loss(3)]
    results += [dx.compare_checkpoints([run, run]), dx.compare(run, run, paired=False)]
    assert [
        key for result in results for key in result.to_dict() if f"`{key}`" not in reference
    ] == []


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
