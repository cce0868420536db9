"""Long tables, dicts in cells, ranked classes and joined labels give the usual table's loss."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import diagnostics as dx
from diagnostics import limits
from diagnostics.inputs.formats import source

PETS = np.array(["cat", "dog", "fox", "hen"])
ROWS = 120
X, Y = make_classification(ROWS, n_informative=4, n_classes=4, random_state=0)
MODEL = LogisticRegression().fit(X, Y)
P = MODEL.predict_proba(X)
LOSS = pytest.approx(log_loss(Y, P), rel=1e-5)
ORDER = np.argsort(-P)
RANKED = np.take_along_axis(P, ORDER, 1)
IN_TOP_TWO = (ORDER[:, :2] == Y[:, None]).any(axis=1)
DICTS = [dict(zip(PETS.tolist(), row, strict=True)) for row in P.tolist()]


def csv(table):
    return pd.DataFrame(table).to_csv(index=False)


def long(**columns):
    ids = np.arange(ROWS).repeat(4)
    table = {"id": ids, "class": np.tile(PETS, ROWS), "prob": P.ravel(), "label": PETS[Y][ids]}
    table = pd.DataFrame(table | {"age": ids % 7} | columns)
    return table.dropna(axis=1, how="all")


def shuffled(table):
    return table.sample(frac=1, random_state=0)


FLAGS = np.eye(4, dtype=int)[Y].ravel()
LOGITS = MODEL.decision_function(X).ravel()
LONG = {
    "plain": long(),
    "flags": long(label=FLAGS),
    "flags of any name": long(label=None, hit=FLAGS == 1),
    "logits": long(prob=None, logit=LOGITS),
    "logits and flags": long(prob=None, logit=LOGITS, label=FLAGS),
    "logits and probabilities": long(logit=LOGITS),
    "percentages": long(prob=100 * P.ravel()),
    "numbers": long(label=Y.repeat(4), **{"class": np.tile(range(4), ROWS)}),
    "melted": long().rename(columns={"id": "photo", "class": "variable", "prob": "value"}),
    "with ranks": long(rank=np.argsort(ORDER).ravel()),
}


@pytest.mark.parametrize("name", LONG)
def test_a_row_for_each_sample_and_class(write, name):
    for given in (write(csv(shuffled(LONG[name]))), LONG[name]):
        run = dx.read(given)
        assert dx.check_loss(run).loss == LOSS
        assert "a row for each sample (" in run.origin.reading


@pytest.mark.parametrize("name", ["plain", "flags"])
def test_long_without_an_id(loss_of, name):
    assert loss_of(csv(LONG[name].drop(columns=["id", "age"]))) == LOSS


def test_long_with_options_that_name_its_columns(loss_of):
    assert loss_of(csv(LONG["flags of any name"]), scores="prob", label="hit") == LOSS


def test_long_with_a_labels_file(loss_of):
    labels = shuffled(pd.DataFrame({"id": range(ROWS), "label": PETS[Y]}))
    assert loss_of(csv(shuffled(long(label=None))), labels_file=labels) == LOSS


def test_long_and_stacked(write):
    parts = [long(model="a"), long(model="b", prob=P[:, ::-1].ravel())]
    runs = dx.read_all(write(csv(shuffled(pd.concat(parts)))))
    losses = {run.origin.name: dx.check_loss(run).loss for run in runs}
    assert losses == {"model = a": LOSS, "model = b": pytest.approx(log_loss(Y, P[:, ::-1]))}


@pytest.mark.parametrize(
    ("column", "value"), [("prob", "oops"), ("prob", -0.5), ("class", "cat"), ("label", "eel")]
)
def test_a_fault_in_a_long_table_gives_its_line(refusal, column, value):
    table = long().astype(object)
    table.loc[42, column] = value
    assert "line 44" in refusal(csv(table))


@pytest.mark.parametrize("by", ["id", "class"])
def test_a_large_long_table(monkeypatch, tmp_path, by):
    monkeypatch.setattr(limits, "STREAM_ABOVE_BYTES", 100)
    monkeypatch.setattr(source, "PIECE_BYTES", 1000)
    path = tmp_path / "long.parquet"
    LONG["flags"].sort_values(by).to_parquet(path, row_group_size=50)
    assert dx.check_loss(dx.read(path)).loss == LOSS
    monkeypatch.setattr(limits, "MAX_BYTES_AT_ONCE", 200)
    with pytest.raises(dx.InputError, match="must be held at once"):
        dx.read(path)


@pytest.mark.parametrize("score", ["prob", "logit"])
@pytest.mark.parametrize("classes", [["a", "b", "c"], [0, 1, 2], [0, 1]])
@pytest.mark.parametrize("same_subject", [False, True])
def test_repeated_ids_and_a_feature_called_class(loss_of, score, classes, same_subject):
    random = np.random.default_rng(0)
    ids = np.arange(300) // len(classes)
    subject = ids if same_subject else np.arange(300)
    z = random.normal(0, 2, 300)[subject]
    y = (z + random.logistic(size=300)[subject] > 0).astype(int)
    z += random.normal(0, 0.1, 300)
    p = 1 / (1 + np.exp(-z))
    table = {"id": ids, "class": np.resize(classes, 300), "label": y}
    table["category"] = ids % 5
    table[score] = p if score == "prob" else z
    assert loss_of(csv(table), runs="none") == pytest.approx(log_loss(y, p))


def records(row, k=4):
    return [{"label": str(PETS[own]), "score": float(P[row, own])} for own in ORDER[row, :k]]


CELLS = {
    "json": list(map(json.dumps, DICTS)),
    "python": list(map(str, DICTS)),
    "numpy": [str(dict(zip(PETS, row, strict=True))) for row in P.astype(np.float32)],
    "records": [str(records(row)) for row in range(ROWS)],
    "pairs": [str(list(cell.items())) for cell in DICTS],
}


@pytest.mark.parametrize("name", CELLS)
def test_a_dict_in_a_cell(loss_of, refusal, name):
    table = pd.DataFrame({"label": PETS[Y], "output": CELLS[name]})
    assert loss_of(csv(table)) == LOSS
    assert loss_of(csv(table), scores="output") == LOSS
    table.loc[70, "output"] = CELLS[name][70][:30]
    assert "line 72, column 'output'" in refusal(csv(table))


def test_an_arrow_map():
    cells = pa.array([list(cell.items()) for cell in DICTS], pa.map_(pa.string(), pa.float64()))
    assert dx.check_loss(dx.read(pa.table({"label": PETS[Y], "probs": cells}))).loss == LOSS


@pytest.mark.parametrize("name", ["meta", "topic_scores", "probs_info"])
@pytest.mark.parametrize("scores", [{"probs": CELLS["json"]}, dict(zip(PETS, P.T, strict=True))])
def test_metadata_changes_nothing(loss_of, name, scores):
    cells = [json.dumps({"x": share, "z": 1 - share}) for share in P[:, 0]]
    cells[3] = cells[3][:9]
    assert loss_of(csv({"label": PETS[Y], name: cells} | scores)) == LOSS


def top(form, k):
    table = pd.DataFrame({"y_true": PETS[Y]})
    if form == "columns":
        for rank in range(k):
            table[f"top{rank + 1}_label"] = PETS[ORDER[:, rank]]
            table[f"top{rank + 1}_prob"] = RANKED[:, rank]
    elif form == "lists":
        table["labels"] = PETS[ORDER[:, :k]].tolist()
        table["scores"] = RANKED[:, :k].tolist()
    elif form == "records":
        table["output"] = [records(row, k) for row in range(ROWS)]
    else:
        table["probs"] = [
            {own["label"]: own["score"] for own in records(row, k)} for row in range(ROWS)
        ]
    return table


FORMS = ["columns", "lists", "records", "dicts"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("save", [csv, lambda table: table.to_json(orient="records", lines=True)])
def test_ranked_classes(loss_of, write, form, save):
    assert loss_of(save(top(form, 4))) == LOSS
    of_listed = log_loss(Y[IN_TOP_TWO], P[IN_TOP_TWO])
    assert loss_of(save(top(form, 2)[IN_TOP_TWO])) == pytest.approx(of_listed)

    run = dx.read(write(save(top(form, 2))))
    result = dx.check_loss(run)
    assert result.loss is None
    assert result.accuracy == pytest.approx(MODEL.score(X, Y))
    assert f"in {(~IN_TOP_TWO).sum()} of {ROWS} rows" in result.findings[0].message
    assert f"{of_listed:.6g}" in result.findings[0].message
    with pytest.raises(dx.InputError, match="not among the listed"):
        dx.check_gates(run, max_loss=100)


@pytest.mark.parametrize("name", ["plain", "flags"])
def test_the_best_classes_in_a_long_table(name):
    result = dx.check_loss(dx.read(LONG[name][np.argsort(ORDER).ravel() < 2]))
    assert result.loss is None
    assert f"in {(~IN_TOP_TWO).sum()} of {ROWS} rows" in result.findings[0].message


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("scores", "log-probabilities"),
        ("logprobs", "log-probabilities"),
        ("logprobs", "logits"),
        ("logprobs", None),
    ],
)
def test_the_best_log_probabilities(name, kind):
    table = top("lists", 2).assign(scores=np.log(RANKED[:, :2]).tolist())[IN_TOP_TWO]
    result = dx.check_loss(dx.read(table.rename(columns={"scores": name}), kind=kind))
    assert result.loss == pytest.approx(log_loss(Y[IN_TOP_TWO], P[IN_TOP_TWO]))


@pytest.mark.parametrize("chosen", ["best", "best.*", [f"best.{pet}" for pet in PETS]])
def test_a_dict_of_the_best_classes_under_any_name(chosen):
    table = top("dicts", 2).rename(columns={"probs": "best"})[IN_TOP_TWO]
    result = dx.check_loss(dx.read(table, scores=chosen))
    assert result.loss == pytest.approx(log_loss(Y[IN_TOP_TWO], P[IN_TOP_TWO]))


BEST_TWO = np.where(RANKED[:, [1]] <= P, P, np.nan)


def with_blanks(header="prob_{}", scores=BEST_TWO, classes=PETS):
    table = pd.DataFrame(scores, columns=[header.format(own) for own in classes])
    return table.assign(label=np.asarray(classes)[Y])


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (with_blanks(), {}),
        (with_blanks("{}"), {}),
        (with_blanks("p{}", classes=range(4)), {}),
        (with_blanks("p{}", classes=range(4)).assign(label=PETS[Y]), {"classes": list(PETS)}),
        (with_blanks().assign(label=Y), {"classes": list(PETS)}),
        (with_blanks("logprob_{}", np.log(BEST_TWO)), {}),
        (with_blanks("{}", np.log(BEST_TWO)), {"kind": "log-probabilities"}),
        (with_blanks("prob_pct_{}", 100 * BEST_TWO), {}),
        (with_blanks("best.{}", 100 * BEST_TWO), {"kind": "percentages"}),
        (with_blanks("best.{}"), {"scores": "best.cat..best.hen"}),
        (with_blanks("x_{}"), {"scores": "x_*"}),
        (with_blanks("x_{}"), {"scores": "x_cat,x_dog,x_fox,x_hen"}),
    ],
)
def test_rows_that_fill_just_their_best_classes(write, table, options):
    run = dx.read(write(csv(table[IN_TOP_TWO])), **options)
    result = dx.check_loss(run)
    assert result.rows == IN_TOP_TWO.sum()
    assert result.loss == pytest.approx(log_loss(Y[IN_TOP_TWO], P[IN_TOP_TWO]))


@pytest.mark.parametrize("blank", [" ", "NA", "nan"])
def test_a_blank_score_however_it_is_written(loss_of, blank):
    content = with_blanks()[IN_TOP_TWO].to_csv(index=False, na_rep=blank)
    assert loss_of(content) == pytest.approx(log_loss(Y[IN_TOP_TWO], P[IN_TOP_TWO]))


def test_best_scores_beyond_a_softmax_give_their_line(refusal):
    scores = np.where(np.arange(ROWS)[:, None] == 7, 3 * BEST_TWO, BEST_TWO)
    assert "line 9" in refusal(csv(with_blanks(scores=scores)))


def test_blanks_beside_a_labels_file():
    table = with_blanks()[IN_TOP_TWO]
    run = dx.read(table.drop(columns="label"), labels_file=table[["label"]])
    assert dx.check_loss(run).loss == pytest.approx(log_loss(Y[IN_TOP_TWO], P[IN_TOP_TWO]))


def test_a_blank_true_class_leaves_no_loss():
    result = dx.check_loss(dx.read(with_blanks()))
    assert (result.rows, result.loss) == (ROWS, None)
    assert result.accuracy == pytest.approx(MODEL.score(X, Y))


def test_logits_with_blanks_are_refused(refusal):
    assert "logits of only some classes" in refusal(csv(with_blanks("logit_{}")))


def test_a_softmax_that_overflowed_lists_no_classes():
    overflowed = np.where(RANKED[:, [0]] == P, np.nan, 0)
    overflowed[:20] = P[:20]
    result = dx.check_loss(dx.read(with_blanks(scores=overflowed)))
    assert result.rows == 20
    assert "missing-scores" in [finding.code for finding in result.findings]


def test_a_few_blanks_are_missing_scores():
    scores = np.vstack([BEST_TWO[:20], P[20:]])
    result = dx.check_loss(dx.read(with_blanks(scores=scores)))
    assert (result.rows, result.loss) == (ROWS - 20, pytest.approx(log_loss(Y[20:], P[20:])))


def test_negative_scores_of_the_best_classes_may_be_logarithms(refusal):
    table = top("lists", 2).assign(scores=np.log(RANKED[:, :2]).tolist())
    assert "for log-probabilities, set" in refusal(csv(table))


def test_the_best_logits_are_refused(refusal):
    table = top("lists", 2).rename(columns={"scores": "logits"})
    assert "logits of only some classes" in refusal(csv(table))


def test_one_ranked_class_is_the_prediction(write):
    result = dx.check_loss(dx.read(write(csv(top("records", 1)))))
    assert result.accuracy == pytest.approx(MODEL.score(X, Y))


def test_ranked_labels_need_a_score_each(refusal):
    table = top("lists", 4)
    table.at[5, "labels"] = ["cat"]
    assert "line 7, column 'labels': it lists 1 label and 4 scores" in refusal(csv(table))


@pytest.mark.parametrize("form", FORMS[:3])
def test_sorted_classes_have_no_numbers(loss_of, refusal, form):
    text = csv(top(form, 4).drop(columns="y_true"))
    labels = pd.DataFrame({"label": 3 - Y})
    assert "--classes" in refusal(text, labels_file=labels)
    assert loss_of(text, labels_file=labels, classes=PETS[::-1].tolist()) == LOSS


@pytest.mark.parametrize("separator", ["|", ";", ", ", " "])
def test_several_labels_in_a_cell(loss_of, separator):
    flags = np.random.default_rng(0).random(P.shape) < P**0.5
    table = pd.DataFrame(P**0.5, columns=[f"p_{name}" for name in PETS])
    labels = pd.DataFrame({"labels": [separator.join(PETS[row]) for row in flags]})
    text = csv(table.join(labels))
    as_matrix = dx.Predictions.from_probabilities(flags.astype(int), P**0.5)
    assert loss_of(text) == pytest.approx(dx.check_loss(as_matrix).loss)
    assert loss_of(csv(table), labels_file=labels) == pytest.approx(loss_of(text))
    some = flags.any(axis=1)
    assert not some.all()
    without_empty = loss_of(csv(table.join(labels)[some]))
    assert loss_of(text, ignore_label="") == pytest.approx(without_empty)


def test_a_class_with_a_space_is_one_label(loss_of):
    text = "label,p_hot,p_dog,p_hot_dog\nhot dog,.1,.1,.8\ndog,.1,.8,.1\nhot,.8,.1,.1"
    assert loss_of(text) == pytest.approx(-np.log(0.8))


def test_a_shuffled_long_table_without_ids_is_refused(random):
    p = random.dirichlet(np.ones(3), 300).round(2)
    is_true = np.eye(3, dtype=int)[random.integers(3, size=300)]
    columns = {"class": ["a", "b", "c"] * 300, "label": is_true.ravel(), "prob": p.ravel()}
    table = pd.DataFrame(columns).sample(frac=1, random_state=0)
    with pytest.raises(dx.InputError, match="Add an id column"):
        dx.read(table)
    assert len(dx.read(table, id="none")) == 900
    assert len(dx.read(table.assign(prob=table.prob / 2))) == 900


def wide(labels):
    return pd.DataFrame(P, columns=PETS).add_prefix("p_").assign(label=labels)


def ranked(count, classes=PETS, scale=1):
    columns = {}
    for rank in range(count):
        columns[f"top{rank + 1}"] = classes[ORDER[:, rank]]
        columns[f"top{rank + 1}_prob"] = scale * RANKED[:, rank]
    return pd.DataFrame(columns)


def test_a_stray_pair_of_labels_makes_no_multilabel_task():
    table = wide(["cat|dog", *PETS[Y[1:]]])
    with pytest.raises(dx.InputError, match="one class a row"):
        dx.read(table)
    with pytest.raises(dx.InputError, match=r"row 0.*cat\|dog"):
        dx.read(table, task="multiclass")


@pytest.mark.parametrize(("classes", "separator"), [(PETS, "|"), (np.array(list("0123")), ",")])
def test_a_word_for_no_label(random, classes, separator):
    p = random.random((ROWS, 4))
    truth = random.random((ROWS, 4)) < p / 2
    labels = [separator.join(classes[row]) or "No Finding" for row in truth]
    table = pd.DataFrame(p, columns=classes).add_prefix("p_").assign(labels=labels)
    assert dx.check_loss(dx.read(table)).loss == pytest.approx(log_loss(truth.ravel(), p.ravel()))


def test_a_long_table_without_its_small_scores_has_no_loss():
    table = long(label=np.eye(4, dtype=int)[Y].ravel()).query("prob > 0.2")
    result = dx.check_loss(dx.read(table))
    assert (result.rows, result.loss) == (ROWS, None)


def test_a_long_table_with_decimal_commas_and_stray_capitals(loss_of):
    table = long(age=None)
    table.loc[1, "label"] = f" {table.label[1].upper()}"
    assert loss_of(table.to_csv(index=False, sep=";", decimal=",")) == LOSS


def test_dicts_beside_text_with_numbers(loss_of):
    assert loss_of(csv({"text": "in 2 days", "label": PETS[Y], "probs": DICTS})) == LOSS


def test_two_long_files_are_told_what_to_do():
    table = long(label=np.eye(4, dtype=int)[Y].ravel())
    with pytest.raises(dx.InputError, match="Merge them"):
        dx.read(table.drop(columns="label"), labels_file=table.drop(columns="prob"))


def test_sorted_records_have_no_order_of_classes():
    records = [dict(sorted(row.items(), key=lambda pair: -pair[1])) for row in DICTS]
    table = pd.DataFrame({"label": Y, "probs": records})
    with pytest.raises(dx.InputError, match="order of its own"):
        dx.read(table)
    assert dx.check_loss(dx.read(table, classes=PETS)).loss == LOSS


def test_records_without_their_small_scores_are_no_diverged_model():
    records = [{name: p for name, p in row.items() if p > 0.1} for row in DICTS]
    result = dx.check_loss(dx.read(pd.DataFrame({"label": PETS[Y], "probs": records})))
    assert (result.rows, result.loss, result.verdict) == (ROWS, None, "pass")
    assert dx.diagnose(result.run).tone == "note"


@pytest.mark.parametrize(("classes", "given"), [(np.arange(4), None), (PETS, list(PETS))])
def test_whole_number_labels_that_are_not_all_listed(classes, given):
    result = dx.check_loss(dx.read(ranked(2, classes).assign(label=Y), classes=given))
    assert (result.loss, result.accuracy) == (None, pytest.approx(MODEL.score(X, Y)))


def signed(table, word):
    columns = [name for name in table if word in name]
    return table.assign(**{name: (100 * table[name]).astype(str) + "%" for name in columns})


@pytest.mark.parametrize("kind", [None, "percentages"])
def test_percent_signs_are_divided_once(loss_of, kind):
    wide = with_blanks(scores=P)
    assert loss_of(csv(signed(wide, "prob")), kind=kind) == LOSS
    assert loss_of(csv(signed(long(), "prob")), kind=kind) == LOSS
    best = ranked(2).assign(label=PETS[Y])[IN_TOP_TWO]
    expected = log_loss(Y[IN_TOP_TWO], P[IN_TOP_TWO])
    assert loss_of(csv(signed(best, "prob")), kind=kind) == pytest.approx(expected)
    one = pd.DataFrame({"label": Y == 0, "prob": P[:, 0]})
    assert loss_of(csv(signed(one, "prob")), kind=kind) == pytest.approx(log_loss(Y == 0, P[:, 0]))


def test_tiny_ranked_percentages_are_no_fractions():
    table = ranked(2).assign(label=PETS[Y])[IN_TOP_TWO]  # each is under 1%
    result = dx.check_loss(dx.read(table, kind="percentages"))
    assert result.loss == pytest.approx(log_loss(Y[IN_TOP_TWO], P[IN_TOP_TWO]) + np.log(100))


def test_percent_signs_in_lists_are_divided_once():
    scores = [[f"{100 * p}%" for p in row] for row in RANKED[:, :2]]
    table = top("lists", 2).assign(scores=scores)[IN_TOP_TWO]
    result = dx.check_loss(dx.read(table, kind="percentages"))
    assert result.loss == pytest.approx(log_loss(Y[IN_TOP_TWO], P[IN_TOP_TWO]))


def test_ranked_columns_that_are_named_as_percentages(loss_of):
    table = ranked(2, scale=100).assign(label=PETS[Y])[IN_TOP_TWO]
    table.columns = table.columns.str.replace("prob", "pct")
    assert loss_of(csv(table)) == pytest.approx(log_loss(Y[IN_TOP_TWO], P[IN_TOP_TWO]))


def test_ranked_class_numbers_are_no_votes(refusal):
    table = {"label": Y}
    for rank in range(3):
        table[f"top{rank + 1}_label"] = ORDER[:, rank]
        table[f"top{rank + 1}_score"] = np.log(RANKED[:, rank] / RANKED[:, 0])  # the best is 0
    assert "scores for 3 of 4 classes" in refusal(csv(table))


def test_ranked_percentages():
    table = ranked(2, scale=100).assign(label=PETS[Y])[IN_TOP_TWO]
    with pytest.raises(dx.InputError, match="percentages"):
        dx.read(table)
    result = dx.check_loss(dx.read(table, kind="percentages"))
    assert result.loss == pytest.approx(log_loss(Y[IN_TOP_TWO], P[IN_TOP_TWO]))


def test_a_long_table_has_no_order_of_classes():
    table = long(label=Y.repeat(4))
    with pytest.raises(dx.InputError, match="order of its own"):
        dx.read(table)
    assert dx.check_loss(dx.read(table, classes=PETS)).loss == LOSS
