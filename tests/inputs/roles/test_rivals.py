"""A name proposes a role, and the values confirm it. Where they do not, the user is asked."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.metrics import log_loss

import diagnostics as dx
from diagnostics.errors import AmbiguousInputError

ROWS = 600
_random = np.random.default_rng(5)
Z = _random.normal(-0.5, 2, ROWS)
P = expit(Z)
Y = (_random.random(ROWS) < P).astype(int)
LOSS = log_loss(Y, P)
WEAKER = expit(0.5 * Z + _random.normal(0, 0.5, ROWS))
SHARE = _random.random(ROWS)
FLAG = _random.integers(2, size=ROWS)
USED_FLAG = (Z + _random.normal(0, 5, ROWS) > 0).astype(int)  # a feature that the model uses
Z3 = _random.normal(0, 2, (ROWS, 3))
P3 = softmax(Z3, axis=1)
Y3 = (Z3 + _random.gumbel(size=Z3.shape)).argmax(axis=1)
PETS = np.array(["cat", "dog", "fox"])


def loss(columns, **options):
    return dx.check_loss(dx.read(pd.DataFrame(columns), **options)).loss


@pytest.mark.parametrize(
    "columns",
    [
        {"is_gold": USED_FLAG, "label": Y, "prob": P},
        {"label": Y, "target_enc": SHARE, "target_group": USED_FLAG, "prob": P},
        {"y_true": Y, "y_prob": P, "baseline_prob": WEAKER, "risk_score": WEAKER},
        {"category": _random.integers(7, size=ROWS), "label": Y, "prob": P},
        {"class": USED_FLAG, "target": Y, "score": P},
        {"Outcome": Y, "smoker": USED_FLAG, "prob": P},
        {"churn_label": Y, "smoker": FLAG, "prob": P},
        {"label": Y, "score": P, "dropout_p": 0.1},
        {"label": Y, "pred": P, "P": _random.integers(5, 99, ROWS)},
        {"no_show": Y, "sms": FLAG, "p_no_show": P},
        {"no_show": Y, "p_show": 1 - P},
        {"left": Y, "late": USED_FLAG, "left.0": 1 - P, "left.1": P},
        {"no_churn": Y, "p_no_churn": P, "p_churn": 1 - P},
        {"label": Y, "p_legit": 1 - P, "p_fraud": P},
        {"label": Y, "logit_ham": -Z / 2, "logit_spam": Z / 2, "logit_scale": 14.3},
        {"label": Y, "logit_0": 0.0, "logit_1": Z, "logit_norm": SHARE},
        {"label": Y, "prob_fold_1": P},
        {"is_fraud": Y, "risk_score": P, "forecast": np.arange(ROWS), "response": Y3},
        {"label": Y, "prob_pct": [f"{100 * p}%" for p in P]},
    ],
    ids=",".join,
)
def test_plain_tables_bring_no_question(columns):
    assert loss(columns) == pytest.approx(LOSS)


@pytest.mark.parametrize(
    ("columns", "option", "answer"),
    [
        ({"y_true": Y, "baseline_prob": WEAKER, "y_pred": P}, "scores", "y_pred"),
        ({"label": Y, "baseline_prob": WEAKER, "xgb": P}, "scores", "xgb"),
        ({"label": Y, "pred_0": WEAKER, "pred_1": P}, "scores", "pred_1"),
        ({"label": Y, "pred_0": P}, "positive", "1"),
        ({"label": Y, "prob_rain": SHARE, "xgb": P}, "scores", "xgb"),
        ({"label": Y, "probability": SHARE, "churn_prob": P}, "scores", "churn_prob"),
        ({"label": Y, "class": USED_FLAG, "confidence_level": SHARE, "xgb": P}, "scores", "xgb"),
        ({"label": Y, "logit_a": Z / 2, "logit_b": Z}, "scores", "logit_b"),
        ({"label": Y, "logit_fold_0": Z / 2, "logit_fold_1": Z}, "scores", "logit_fold_1"),
        ({"bought": Y, "target_group": USED_FLAG, "prob": P}, "label", "bought"),
        ({"bought": Y, "class": USED_FLAG, "prob": P}, "label", "bought"),
        ({"bought": Y, "target": FLAG, "prob": P}, "label", "bought"),
        ({"bought": Y, "x": WEAKER, "y": SHARE, "prob": P}, "label", "bought"),
        ({"bought": Y, "x": Z, "y": Z3[:, 0], "prob": P}, "label", "bought"),
        ({"label": Y, "p_fraud": P, "p_legit": 1 - P}, "classes", "legit,fraud"),
        ({"label": Y + 1, "p_fraud": P, "p_legit": 1 - P}, "classes", "legit,fraud"),
        ({"label": Y, "prob_fold_0": P}, "positive", "1"),
        ({"label": Y, "p_no_show": P}, "positive", "1"),
    ],
    ids=lambda value: ",".join(value) if isinstance(value, dict) else "",
)
def test_a_rival_brings_a_question_whose_answer_settles_it(columns, option, answer):
    with pytest.raises(AmbiguousInputError) as caught:
        loss(columns)
    assert caught.value.option == option
    assert answer in caught.value.choices
    assert loss(columns, **{option: answer}) == pytest.approx(LOSS)


@pytest.mark.parametrize(
    ("columns", "choices"),
    [
        ({"sex": FLAG, "pred": P}, ("sex",)),
        ({"sex": FLAG, "tumour": np.where(Y, "M", "B"), "p_0": 1 - P, "p_1": P}, ("tumour", "sex")),
        ({"fold": np.arange(ROWS) % 3, "pet": PETS[Y3], "p": list(P3)}, ("fold", "pet")),
    ],
)
def test_an_unnamed_truth_must_go_with_the_scores(columns, choices):
    with pytest.raises(AmbiguousInputError) as caught:
        loss(columns)
    assert (caught.value.option, caught.value.choices) == ("label", choices)


@pytest.mark.parametrize("name", ["prob_true", "p_true", "TrueProb"])
@pytest.mark.parametrize("labels", [Y, Y == 1])
def test_the_values_tell_whether_true_may_mean_the_truth(name, labels):
    with pytest.raises(AmbiguousInputError, match="each row's true class"):
        loss({"label": labels, name: np.where(Y, P, 1 - P)})
    assert loss({"label": labels, name: P}) == pytest.approx(LOSS)
    assert loss({"label": labels, name: 1 - P}) > LOSS  # a fault for the checks to name


def test_unnamed_log_probabilities_are_not_taken_for_logits():
    with pytest.raises(AmbiguousInputError, match="never passes it") as caught:
        loss({"label": Y, "score": np.log(P)})
    assert caught.value.choices == ("log-probabilities", "logits")
    assert loss({"label": Y, "score": np.log(P)}, kind="log-probabilities") == pytest.approx(LOSS)
    both = {"label": Y, "score_0": np.log(1 - P), "score_1": np.log(P)}
    assert loss(both, kind="log-probabilities") == pytest.approx(LOSS)
    assert loss({"label": Y, "score": np.log(P) - 2}) > LOSS  # a rare event's logits


@pytest.mark.parametrize(
    ("kind", "scores", "wrong", "problem"),
    [
        ("log-probabilities", np.log(P), 0.7, "0.7 is not a log-probability"),
        ("log-probabilities", np.log(P), np.inf, "inf is not a log-probability"),
        ("percentages", 100 * P, 150, "150 is not a percentage"),
        ("percentages", 100 * P, -9, "-9 is not a percentage"),
    ],
)
def test_a_score_beyond_its_scale_is_quoted_as_written(kind, scores, wrong, problem):
    is_wrong = np.arange(ROWS) == 7
    scores = np.where(is_wrong, wrong, scores)
    with pytest.raises(dx.InputError, match=f"row 7 .* 'score': {problem}"):
        loss({"label": Y, "score": scores}, kind=kind)
    ignored = {"label": np.where(is_wrong, -100, Y), "score": scores}
    assert loss(ignored, kind=kind) == pytest.approx(log_loss(Y[~is_wrong], P[~is_wrong]))


def test_a_tensor_that_is_printed_over_two_lines_is_one_cell(loss_of):
    cell = '"tensor([0.0, 1.0, 0.0,\n        0.0, 0.0])"'
    content = "label,logits\n" + "".join(f"{label},{cell}\n" for label in range(5))
    assert loss_of(content) == pytest.approx(np.log(4 + np.e) - 1 / 5)


def test_the_probability_of_the_true_class_is_not_that_of_the_class_true():
    columns = {"label": Y, "true_class_prob": np.where(Y, P, 1 - P)}
    with pytest.raises(AmbiguousInputError, match="each row's true class"):
        loss(columns)
    assert loss(columns, predicted="label") == pytest.approx(LOSS)
    assert loss({"label": Y == 1, "P (label=True)": P}) == pytest.approx(LOSS)


@pytest.mark.parametrize("names", ["123", "201"])
def test_whole_numbers_beside_a_dict_of_classes_are_its_ids(names):
    classes = dict(enumerate(names))
    expected = log_loss(Y3, P3)
    from_arrays = dx.Predictions.from_probabilities(Y3, P3, classes=classes)
    assert from_arrays.losses.mean() == pytest.approx(expected)
    assert loss({"label": Y3, "prob": list(P3)}, classes=classes) == pytest.approx(expected)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_largest_logit_is_no_confidence(classes):
    z = Z3[:, :classes] + 5  # the same softmax, with other sigmoids
    table = pd.DataFrame({"label": Y3 % classes, "predicted": z.argmax(1), "max_logit": z.max(1)})
    with pytest.raises(dx.InputError, match="logit of just the predicted class"):
        dx.read(table)


@pytest.mark.parametrize("shrink", [1, 0.1])
def test_the_logarithm_of_a_confidence_is_no_logit(shrink):
    p = 0.5 + shrink * (P - 0.5)
    columns = {"label": Y, "pred": (p > 0.5).astype(int), "score": np.log(np.maximum(p, 1 - p))}
    with pytest.raises(AmbiguousInputError, match="never passes it"):
        loss(columns)
    assert loss(columns, kind="log-probabilities") == pytest.approx(log_loss(Y, p))


def test_the_log_odds_of_the_predicted_class():
    table = pd.DataFrame({"label": Y, "predicted": (Z > 0).astype(int), "max_logit": abs(Z)})
    assert dx.check_loss(dx.read(table, kind="logits")).loss == pytest.approx(LOSS)


def test_scores_that_are_all_zero():
    columns = {"label": Y3, "scores": list(0 * Z3)}
    assert loss(columns, kind="logits") == pytest.approx(np.log(3))


def test_small_percentages_are_asked_about():
    columns = {"label": Y, "prob_pct": P}
    with pytest.raises(AmbiguousInputError, match="percentages"):
        loss(columns)
    assert loss(columns, kind="probabilities") == pytest.approx(LOSS)
    assert loss(columns, kind="percentages") == pytest.approx(log_loss(Y, P / 100))


def test_two_models_in_logits_are_two_runs():
    runs = dx.read_all(pd.DataFrame({"label": Y, "logit_a": Z / 2, "logit_b": Z}))
    assert [run.origin.name for run in runs] == ["logit_a", "logit_b"]


def test_a_broken_model_is_not_traded_for_a_better_reading():
    table = pd.DataFrame({"y_true": Y[::-1], "smoker": (Z > 0).astype(int), "y_prob": P})
    assert dx.check_loss(dx.read(table)).findings[0].code == "rows-misaligned"


def test_labels_that_spell_the_classes_beat_a_coded_feature():
    columns = {"class": _random.integers(3, size=ROWS), "pet": PETS[Y3]}
    columns |= {f"p_{name}": P3[:, index] for index, name in enumerate(PETS)}
    assert loss(columns) == pytest.approx(log_loss(Y3, P3))


def test_a_feature_does_not_turn_high_scores_around():
    high = 0.5 + P / 2
    with pytest.raises(AmbiguousInputError, match="category"):
        loss({"label": Y, "category": np.where(SHARE < 0.7, Y, FLAG), "prob": high})


@pytest.mark.parametrize("name", ["None", "NA"])
def test_a_predicted_class_is_never_a_missing_label(name):
    classes = np.array([name, "Mild", "Severe"])
    columns = {"y_true": classes[Y3], "y_pred": classes[P3.argmax(1)], "confidence": P3.max(1)}
    result = dx.check_loss(dx.read(pd.DataFrame(columns)))
    assert (result.rows, result.accuracy) == (ROWS, pytest.approx(np.mean(P3.argmax(1) == Y3)))


def test_a_stock_model_learns_the_class_none():
    table = pd.DataFrame(Z3, columns=list("abc")).assign(label=np.array(["None", "A", "B"])[Y3])
    run = dx.read(table, fit="logistic")
    assert (len(run), sorted(run.classes)) == (ROWS, ["A", "B", "None"])


def by_class(pattern, values, classes):
    return {pattern.format(name): values[:, index] for index, name in enumerate(classes)}


READABLE = [
    {"label": Y, "prob": P},
    {"y_true": Y, "y_pred": P},
    {"target": Y, "score": P},
    {"y": Y, "logit": Z},
    {"label": Y, "xgb": P},
    {"churn": Y, "prob": P},
    {"churn": Y, "churn_probability": P},
    {"is_fraud": Y, "risk_score": P},
    {"Class": Y, "prediction": P},
    {"true_churn": Y, "pred_proba": P},
    {"label": Y, "p_0": 1 - P, "p_1": P},
    {"label": np.where(Y, "spam", "ham"), "p_spam": P},
    {"label": Y3, **by_class("logit_{}", Z3, "012")},
    {"label": PETS[Y3], **by_class("p_{}", P3, PETS)},
    {"species": PETS[Y3], **by_class("{}", P3, PETS)},
    {"kind": Y3, **by_class("prob_{}", P3, "012")},
]
FEATURE_NAMES = (  # noqa: SIM905
    "age region is_gold gold target_group target_enc first_class class category response outcome "
    "reference observed_at label_count true_north actual_weight prob_rain rain precip_probability "
    "p_value p_wave P pr prob_std credit_score score_home confidence_level forecast predicted_ltv "
    "output_voltage logit_scale dropout_p pct_complete weight mask model step fold index file_size "
    "user_id x y_coord"
).split()
FEATURE_VALUES = [
    FLAG,
    USED_FLAG,
    SHARE,
    np.full(ROWS, 0.1),
    np.where(FLAG, "yes", "no"),
    _random.integers(3, size=ROWS),
    _random.integers(1, 4, size=ROWS),
    _random.integers(5, 99, size=ROWS),
    _random.permutation(ROWS),
    _random.normal(0, 1, ROWS),
    Z + _random.normal(0, 2, ROWS),
    expit(Z / 4 + _random.normal(0, 1, ROWS)),
    _random.choice(["north", "south"], ROWS),
]


@settings(max_examples=600)
@given(
    table=st.integers(0, len(READABLE) - 1),
    features=st.dictionaries(
        st.sampled_from(FEATURE_NAMES),
        st.integers(0, len(FEATURE_VALUES) - 1),
        min_size=1,
        max_size=4,
    ),
    features_first=st.booleans(),
)
def test_features_never_change_the_loss_though_they_may_bring_a_question(
    table, features, features_first
):
    columns = READABLE[table]
    added = {name: FEATURE_VALUES[index] for name, index in features.items()}
    try:
        found = loss(added | columns if features_first else columns | added)
    except AmbiguousInputError:
        return
    assert found == pytest.approx(loss(columns))


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_a_question_about_mere_features_points_to_a_model(load):
    with pytest.raises(dx.InputError, match=r"Candidates.*table of features, use model= or fit="):
        dx.read(load(as_frame=True).frame)
