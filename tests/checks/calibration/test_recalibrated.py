"""The printed code gives the download, and the download reads back as the same run."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.svm import LinearSVC

import diagnostics as dx
from diagnostics.checks.calibration import recalibrated_tables
from diagnostics.views.output.files import csv_bytes
from diagnostics.views.sections.recalibration import code

ROWS = 400
PETS = ["cat", "dog", "bird"]


def drawn(classes):
    """Labels by name, and probabilities that are too sure and lean to the first class."""
    random = np.random.default_rng(0)
    z = random.normal(0, 1.5, (ROWS, len(classes)))
    labels = (z + random.gumbel(size=z.shape)).argmax(axis=1)
    z[:, 0] += 1
    return np.array(classes)[labels], softmax(2 * z, axis=1)


def wide(classes=PETS, header="p_{}", change=np.asarray):
    labels, p = drawn(classes)
    return pd.DataFrame(change(p), columns=map(header.format, classes)).assign(label=labels)


def single(name, change, classes=("no", "yes")):
    labels, p = drawn(classes)
    return pd.DataFrame({"label": labels, name: change(p[:, 1])})


def of_predicted(classes):
    labels, p = drawn(classes)
    predicted = np.array(classes)[p.argmax(axis=1)]
    return pd.DataFrame({"label": labels, "predicted": predicted, "confidence": p.max(axis=1)})


def listed(write):
    labels, p = drawn([0, 1, 2])
    cells = [write(row) for row in p]
    cells[3] = None
    return pd.DataFrame({"label": labels, "probabilities": cells})


def tags():
    random = np.random.default_rng(0)
    z = random.normal(0, 2, (ROWS, 3))
    truth = pd.DataFrame(random.random(z.shape) < expit(z), columns=list("abc")).astype(int)
    p = pd.DataFrame(expit(3 * z).round(2), columns=list("abc"))
    return pd.concat([truth.add_prefix("label_"), p.add_prefix("p_")], axis=1)


def masked(p):
    with np.errstate(divide="ignore"):
        return np.log(p.round(2))


FILES = {
    "plain": (wide(), {}),
    "two decimals": (wide(change=lambda p: p.round(2)), {}),
    "percentages": (wide(change=lambda p: 100 * p), {}),
    "percent signs": (wide(change=lambda p: np.char.mod("%.2f%%", 100 * p)), {}),
    "log-probabilities": (wide(header="logprob_{}", change=masked), {}),
    "one log-probability": (single("logprob", np.log), {}),
    "one percentage": (single("probability", lambda p: (100 * p).round()), {}),
    "rescaled": (wide(change=lambda p: 0.7 * p), {"normalize": True}),
    "other order": (wide(), {"classes": "dog,bird,cat"}),
    "scores named in another order": (wide(), {"scores": "p_bird,p_cat,p_dog"}),
    "yes first": (wide(["yes", "no"]), {}),
    "positive first": (wide(["cat", "dog"]), {"positive": "cat"}),
    "positive no": (wide(["no", "yes"]), {"positive": "no"}),
    "score of no": (single("p_no", lambda p: 1 - p), {}),
    "predicted word": (of_predicted(["cat", "dog"]), {}),
    "predicted number": (of_predicted([0, 1]), {}),
    "predicted flag": (of_predicted([False, True]), {}),
    "top label": (of_predicted(PETS), {}),
    "printed lists": (listed(lambda row: str(row.tolist())), {}),
    "printed arrays": (listed(str), {}),
    "odd names": (wide(["it's", 'a "b"', "c\\n#"], header=" p {}"), {}),
    "formulas": (wide(["=a", "+", "b"]), {}),
    "multilabel": (tags(), {}),
}


def saved(run, calibrator, folder):
    path = folder / "saved.csv"
    path.write_bytes(csv_bytes(recalibrated_tables(run, calibrator)))
    return path


def assert_gives_the_download(lines, variables, run, calibrator):
    exec(lines, variables)
    download = pd.read_csv(io.BytesIO(csv_bytes(recalibrated_tables(run, calibrator))))
    if not run.head.has_loss:
        columns = ["confidence"]
    elif run.head.is_binary:
        columns = [f"p_{run.classes[run.head.positive]}"]
    else:
        columns = [f"p_{name}" for name in run.classes]
    calibrated = variables["calibrated"].reshape(-1, len(columns))
    np.testing.assert_allclose(calibrated[download.row], download[columns], atol=2e-4)


def assert_reads_back(run, calibrator, folder):
    back = dx.read(saved(run, calibrator, folder))
    assert back.head.task == run.head.task
    if run.head.is_binary:
        assert back.classes[back.head.positive] == run.classes[run.head.positive]
        assert set(back.classes) == set(run.classes)
    else:
        assert list(back.classes) == list(run.classes)
    order = [list(back.classes).index(name) for name in run.classes]
    for index, place in enumerate(order):
        np.testing.assert_allclose(back.label_share(place), run.label_share(index))
    np.testing.assert_allclose(back.weights, run.weights)
    assert back.is_weighted == run.is_weighted
    return back


@pytest.mark.parametrize("case", FILES)
def test_a_file_gives_code_and_a_download_that_agree(tmp_path, case):
    table, options = FILES[case]
    path = tmp_path / "given.csv"
    table.to_csv(path, index=False)
    run = dx.read(path, **options)
    result = dx.check_calibration(run)
    for method in result.recalibration.trials:
        lines = code(result, method).code
        variables = {"table": pd.read_csv(path)}
        assert_gives_the_download(lines, variables, run, result.calibrator(method))
    assert_reads_back(run, result.calibrator(), tmp_path)


def test_code_takes_cells_that_are_lists():
    table = listed(list)
    run = dx.read(table)
    calibrator = dx.check_calibration(run).calibrator()
    assert_gives_the_download(calibrator.table_code, {"table": table}, run, calibrator)


def test_code_without_a_table_takes_the_files_order_and_scale():
    table = wide(change=lambda p: 100 * p)
    run = dx.read(table, classes="dog,bird,cat")
    calibrator = dx.check_calibration(run).calibrator("temperature_bias")
    variables = {"probabilities": table.drop(columns="label")}
    assert_gives_the_download(calibrator.code, variables, run, calibrator)


def test_code_names_no_column_that_the_reader_made():
    labels, p = drawn(PETS)
    cells = [dict(zip(PETS, row, strict=True)) for row in p]
    run = dx.read(pd.DataFrame({"label": labels, "probabilities": cells}))
    assert dx.check_calibration(run).calibrator().table_code is None


@pytest.mark.parametrize("axis", [1, 2])
def test_code_takes_sequences_with_masks(random, axis):
    z = random.normal(0, 1, (40, 20, 5))
    z[..., 4] = -np.inf
    labels = (z + random.gumbel(size=z.shape)).argmax(axis=2)
    logits = np.moveaxis(12 * z, 2, axis)
    run = dx.Predictions.from_logits(labels, logits)
    calibrator = dx.check_calibration(run).calibrator()
    assert_gives_the_download(calibrator.code, {"logits": logits}, run, calibrator)


@pytest.mark.parametrize("classes", [["no", "yes"], PETS])
def test_code_takes_a_models_margins(classes):
    labels, p = drawn(classes)
    model = LinearSVC(dual=False).fit(p, labels)
    run = dx.Predictions.from_estimator(model, p, labels)
    calibrator = dx.check_calibration(run).calibrator("temperature")
    variables = {"logits": model.decision_function(p)}
    assert_gives_the_download(calibrator.code, variables, run, calibrator)


def read_back(run, folder):
    return assert_reads_back(run, dx.check_calibration(run).calibrator("temperature"), folder)


def assert_same_groups(back, run):
    assert back.census.groups == run.census.groups
    if run.groups is not None:
        assert len(set(zip(back.groups, run.groups, strict=True))) == run.census.groups


COUNT = np.arange(ROWS)


@pytest.mark.parametrize(
    ("extra", "options"),
    [
        ({"w": COUNT % 3}, {"weight": "w"}),
        ({"sample_weight": COUNT % 3}, {}),
        ({"sample_weight": COUNT % 3}, {"weight": "none"}),
        ({"sample_weight": COUNT % 3, "w": COUNT % 5}, {"weight": "w"}),
        ({"y_true": COUNT % 3}, {"label": "label"}),
        ({f"logit_{pet}": np.log(drawn(PETS)[1][:, k]) for k, pet in enumerate(PETS)}, {}),
        ({"probability": COUNT / ROWS}, {"scores": "p_cat,p_dog,p_bird"}),
    ],
)
def test_weights_read_back_and_no_other_column_takes_a_role(tmp_path, extra, options):
    read_back(dx.read(wide().assign(**extra), **options), tmp_path)


@pytest.mark.parametrize(
    "options",
    [
        {"weights": COUNT % 3},
        {"group": COUNT % 40},
        {"group": COUNT % 6},
        {"extra": {"patient_id": COUNT % 40}},
        {"extra": {"patient_id": COUNT % 40}, "group": "none"},
        {"extra": {"patient_id": COUNT % 40, "town": COUNT % 50}, "group": "town"},
        {"extra": {"patient_id": COUNT % 40, "visit_id": COUNT % 80}, "group": "visit_id"},
        {"extra": {"group_id": COUNT % 40}, "group": COUNT % 50},
    ],
)
def test_an_arrays_weights_and_groups_read_back(tmp_path, options):
    run = dx.Predictions.from_probabilities(*drawn(PETS), classes=PETS, **options)
    assert_same_groups(read_back(run, tmp_path), run)


@pytest.mark.parametrize("group", [None, "none"])
def test_sequences_read_back(tmp_path, group):
    labels, p = drawn([0, 1, 2])
    run = dx.Predictions.from_probabilities(
        labels.reshape(40, 10), p.reshape(40, 10, 3), group=group
    )
    assert_same_groups(read_back(run, tmp_path), run)


@pytest.mark.parametrize(
    "classes",
    [
        ["b", "a"],
        ["+", "-"],
        ["NA", "-100", "x"],
        ["class_0", "class_1", "c"],
        ["None", "Mild"],
        ["NA", "EU", "AS"],
    ],
)
def test_classes_and_soft_labels_read_back(tmp_path, classes):
    labels, p = drawn(range(len(classes)))
    for truth in (labels, softmax(np.log(p) / 2, axis=1)):
        run = dx.Predictions.from_probabilities(truth, p, classes=classes)
        assert list(read_back(run, tmp_path).classes) == classes


def test_transform_takes_the_runs_own_frame_in_its_own_order():
    table = wide()
    frame = table.drop(columns="label")
    plain = dx.check_calibration(dx.read(table)).calibrator("temperature_bias")
    turned = dx.check_calibration(dx.read(table, classes="dog,bird,cat"))
    calibrated = turned.calibrator("temperature_bias").transform(frame)
    np.testing.assert_allclose(calibrated, plain.transform(frame), atol=1e-3)


def test_features_are_saved_and_stale_outputs_are_not():
    extra = {"risk_score_1": COUNT / ROWS, "xgb_prob_1": COUNT / ROWS, "logit": COUNT / ROWS}
    run = dx.Predictions.from_probabilities(*drawn([0, 1]), extra=extra)
    table = next(recalibrated_tables(run, dx.check_calibration(run).calibrator()))
    assert table.column_names == ["row", "label", "p_0", "p_1", "risk_score_1"]
