"""Which column is which. Unless a case says otherwise, its rows give the truth 0.9 and 0.8."""

import numpy as np
import pandas as pd
import pytest

import diagnostics as dx
from tests.helpers import pets

LOSS = -np.log([0.9, 0.8]).mean()


@pytest.mark.parametrize(
    "text",
    [
        "label,p_spam,p_ham\nspam,.9,.1\nham,.2,.8",
        "truth,spam_prob,ham_prob\nspam,.9,.1\nham,.2,.8",
        "obs,pred,spam,ham,Resample\nspam,spam,.9,.1,F1\nham,spam,.2,.8,F1",
        "pet,.pred_class,.pred_a,.pred_b\na,a,.9,.1\nb,b,.2,.8",
        "row_ids,truth,response,prob.a,prob.b\n1,a,a,.9,.1\n2,b,b,.2,.8",
        "Survived,predict,p0,p1\n0,0,.9,.1\n1,1,.2,.8",
        "y,P (y=<=50K),P (y=>50K),Prediction (y)\n<=50K,.9,.1,<=50K\n>50K,.2,.8,>50K",
        'label,rawPrediction,probability,prediction\n0.0,"[9,1]","[.9,.1]",0.0\n1.0,"[2,8]","[.2,.8]",1.0',
        "id,target,Class_1,Class_2,Class_3\n1,Class_1,.9,.1,0\n2,Class_3,.1,.1,.8",
        ",label,probs\n0,0,[0.9 0.1]\n1,1,[0.2 0.8]",
        "label,probs\ntensor(0),\"tensor([0.9, 0.1], device='cuda:0')\"\n1,tensor([.2 .8])",
        'label,probs\n0,"[np.float32(0.9), np.float32(0.1)]"\n1,"array([0.2, 0.8], dtype=float32)"',
        'label,probs\n"[1, 0]","[0.9, 0.1]"\n"[0, 1]","[0.2, 0.8]"',
        "label_b,label_a,p_a,p_b\n0,1,.9,.1\n1,0,.2,.8",
        "label_m,label_f,label_x,p_m,p_f,p_x\n1,0,1,.9,.1,.9\n0,1,0,.2,.8,.2",
        "label,p_cat,p_dog,p_value\ncat,.9,.1,.3\ndog,.2,.8,.4",
        "am,.fitted,.hat\n1,.9,.3\n0,.2,.1",
        '{"model":"x","y_true":[0,1],"y_prob":[[0.9,0.1],[0.2,0.8]]}',
        "label,0,1\n0,0.9,0.1\n1,0.2,0.8",
        "0,0.9,0.1\n1,0.2,0.8",
        "# label p0 p1\n0   0.9  0.1\n1   0.2  0.8",
        '"label" "p_a" "p_b"\n"1" "a" 0.9 0.1\n"2" "b" 0.2 0.8',
        "target,prediction_a,prediction_b,prediction_c\n0,.9,.1,0\n2,.1,.1,.8",
        "target,prediction_a,prediction_b,prediction_c\n1,.9,.1,0\n3,.1,.1,.8",
        "label,p_a,p_b\na,90,10\nb,20,80",
        "0,1\n1,0.9\n0,0.2",
        ",0,1,2\n0,0.0,0.9,0.1\n1,1.0,0.2,0.8",
        "label,prob\n1,[0.9]\n0,[0.2]",
        f"label,log_prob\n1,{np.log(0.9)}\n0,{np.log(0.2)}",
        "is_fraud,p_fraud,p_legit\n1,.9,.1\n0,.2,.8",
        "churn,prob_no_churn\n1,.1\n0,.8",
        "class,churned,p_churned\n0,1,.9\n1,0,.2",
        "label,p_1.1,p_1.10\n1.1,.9,.1\n1.10,.2,.8",
        "label,p_caf\xe9,p_tea\ncafe\u0301,.9,.1\ntea,.2,.8",
        'label,p,text\n1,0.9,"say \\"hi\\", ok"\n0,0.2,b',
        '{"gold":"a","labels":["a","b"],"scores":[0.9,0.1]}\n'
        '{"gold":"b","labels":["b","a"],"scores":[0.8,0.2]}',
        '{"classes":["b","a"],"labels":["b","a"],"probs":[[0.9,0.1],[0.2,0.8]]}',
        "label,probability\nyes,90 %\nNo,20%",
        "y_true,y_prob\n+1,.9\n-1,.2",
        "y_true,y_prob\nTrue,.9\nFalse,.2",
        "y_true,prob_0\n0,.9\n1,.2",
        "label,p_spam\nspam,.9\nham,.2",
        "label,p_NA,p_None\nNA,.9,.1\nNone,.2,.8",
        "label,p_yes,p_no\n1,.9,.1\n0,.2,.8",
        "label,credit_score,p_value,probability\n1,700,.5,.9\n0,650,.25,.2",
        "label,label_name,p_a,p_b\n0,a,.9,.1\n1,b,.2,.8",
        "label,p_0,p_1,confidence\n0,.9,.1,.9\n1,.2,.8,.8",
        f"label,logit,probability\n1,{np.log(9)},.9\n0,{-np.log(4)},.2",
        f"label,log_prob_0,log_prob_1\n0,{np.log(0.9)},{np.log(0.1)}\n1,{np.log(0.2)},{np.log(0.8)}",
        "target,prediction_label,prediction_score\n1,1,.9\n0,0,.8",
        "label,score,true_label\nPOSITIVE,.9,1\nNEGATIVE,.8,0",
    ],
)
def test_layouts_need_no_option(loss_of, text):
    assert loss_of(text) == pytest.approx(LOSS)


def test_a_label_column_that_is_the_prediction(loss_of):
    rows = "a,a,.9,.1\nb,b,.2,.8\na,b,.6,.4\nb,b,.3,.7"
    assert loss_of(f"label,ground_truth,p_a,p_b\n{rows}") == pytest.approx(
        -np.log([0.9, 0.8, 0.4, 0.7]).mean()
    )


def test_a_sorted_file_is_judged_by_all_its_rows():
    said = np.repeat([1, 0], 5000)
    table = pd.DataFrame({"truth": said, "prediction": said, "score": np.tile([0.6, 0.9], 5000)})
    assert dx.check_loss(dx.read(table)).loss == pytest.approx(-np.log([0.6, 0.9]).mean())


@pytest.mark.parametrize(
    ("text", "words", "options"),
    [
        ("y,old,new\n1,.5,.9\n0,.5,.2", "'old', 'new'. Choose with --scores", {"scores": "new"}),
        ("y,prob_old,prob_new\n1,.5,.9\n0,.4,.2", "--scores", {"scores": "PROB_NEW"}),
        ("y,a_p0,a_p1,b_p0,b_p1\n0,.9,.1,.5,.5\n1,.2,.8,.5,.5", "'a_p0,a_p1'", {"scores": "a_*"}),
        ("sick,male,probability\n1,0,.9\n0,1,.2", "--label", {"label": "sick"}),
        ("label,probability\nspam,.9\nham,.2", "--positive", {"positive": "spam"}),
        ("label,probs\nb,[.9 .1]\na,[.2 .8]", "--classes", {"classes": "b,a"}),
        ("label,p_a,p_b,p_c\n1,.05,.9,.05\n2,.1,.1,.8", "from 0 or from 1", {"classes": "0,1,2"}),
        ("label,p_0,p_1\n0,.45,.05\n1,.1,.4", "--normalize", {"normalize": True}),
        ("label,p_0,p_1\n0,.9,.1\n1,.2,.8\n-1,.5,.5", "line 4", {"ignore_label": -1}),
        (
            "split,label,probability\ntest,1,.9\ntest,0,.2\ntrain,1,7",
            "several runs",
            {"where": "split=test"},
        ),
        (
            "label,sentiment,p_a,p_b\n" + "a,a,.9,.1\nb,b,.2,.8\n" * 2 + "a,b,.6,.4",
            "'sentiment'",
            None,
        ),
        ("label,score\n" + "POSITIVE,.9\nNEGATIVE,.8\n" * 2, "predicted label", None),
        ("label,churn,prob\n" + "0,0,.1\n1,0,.4\n0,1,.2\n1,1,.9\n" * 5, "'churn'", None),
        ("label_a,label_b,label_c,p_a,p_b\n1,1,0,.5,.6\n0,1,1,.5,.7", "3 labels a row", None),
        ('label,p,text\n1,.9,"hello\n0,.9,b\n0,.9,bye"\n0,.1,d', "line 2: it opens a quote", None),
        ("y_true,y_pred\n1,1\n0,1", "predicted labels alone", None),
        (f"label,a,b\n0,{np.log(9)},0.0\n1,0.5,{0.5 + np.log(4)}", "--scores", {"kind": "logits"}),
        ("y_true,y_pred,ctr\n1,1,.9\n0,1,.2", "Is this one", {"scores": "ctr"}),
        ("label,prob_true_class\n1,.9\n0,.8", "true class", {"predicted": "label"}),
        (
            "label,answer,prob\n" + "yes,yes,.9\nno,no,.8\n" * 10,
            "never below",
            {"predicted": "answer"},
        ),
        (
            f"y_true,y_pred,logprob\n1,1,{np.log(0.9)}\n0,0,{np.log(0.8)}",
            "--predicted",
            {"predicted": "y_pred"},
        ),
        ("label,x0,x1\n0,-1.5,2.5\n1,3.5,-0.5", "--model or --fit", None),
    ],
)
def test_open_readings_are_refused_until_settled(refusal, loss_of, text, words, options):
    assert words in refusal(text)
    assert options is None or loss_of(text, **options) == pytest.approx(LOSS)


def test_a_confidence_under_a_custom_threshold(loss_of):
    text = "target,prediction_label,prediction_score\n0,0,.9\n1,1,.4\n1,1,.9\n0,0,.8"
    assert loss_of(text) == pytest.approx(-np.log([0.9, 0.4, 0.9, 0.8]).mean())


@pytest.mark.parametrize("rows", ["1;0,9;1.000\n0;0,2;3.000", "1;0.9;1,000\n0;0.2;3 000"])
def test_thousands_follow_the_files_decimal_mark(loss_of, rows):
    expected = -(np.log(0.9) + 3 * np.log(0.8)) / 4
    assert loss_of(f"label;p;sample_weight\n{rows}\n1;1e0;0") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scores", "labels"),
    [
        ("id,fold,prob\n1,1,.9\n2,2,.2", "id,fold,target\n1,1,1\n2,2,0"),
        ("file,prob\na.jpg,.9\nb.jpg,.2", "image_name,target\nb.jpg,0\na.jpg,1"),
        ("id,prob\n01,.9\n02,.2", "id,target\n2.0,0\n1.0,1"),
        ("id,cat,dog\n1,.9,.1\n2,.2,.8", "id,dog,cat\n2,1,0\n1,0,1"),
        ("prob\n.9\n.2", ",0\n5,1\n3,0"),
    ],
)
def test_labels_files_as_people_save_them(write, loss_of, scores, labels):
    assert loss_of(scores, labels_file=write(labels, "y.csv")) == pytest.approx(LOSS)


@pytest.mark.parametrize(
    "text",
    [
        'labels,probs\n"[0, 2]","[.9,.1,.9]"\n[],"[.2,.2,.2]"\n,"[.5,.5,.5]"',
        "labels,p_a b,p_c,p_d\n\"['a b', 'd']\",.9,.1,.9\n[],.2,.2,.2",
        '{"labels":[0,2],"probs":[0.9,0.1,0.9]}\n{"labels":[1],"probs":[0.2,0.8,0.2]}',
    ],
)
def test_multilabel_as_lists_of_the_labels_that_apply(loss_of, text):
    assert loss_of(text) == pytest.approx(LOSS)


def test_top_label_only(write):
    run = dx.read(write("true_label,pred_label,confidence\n0,0,.9\n1,2,.4\n2,2,.7\n1,1,.5"))
    result = dx.check_loss(run)
    assert (result.loss, result.accuracy, result.findings[0].code) == (None, 0.75, "loss-unknown")
    assert dx.check_calibration(run, bins=1).ece == pytest.approx(0.75 - 0.625)


def test_ties_and_weights(loss_of):
    assert loss_of("result,probability\n0.5,.8\n1,.9", label="result") == pytest.approx(
        -(np.log(0.8 * 0.2) / 2 + np.log(0.9)) / 2
    )
    rows = "\n1,.9,1\n0,.2,3"
    assert loss_of("label,probability,sample_weight" + rows) == pytest.approx(
        -(np.log(0.9) + 3 * np.log(0.8)) / 4
    )
    assert loss_of("label,probability,weight" + rows) == pytest.approx(LOSS)


def test_labels_join_by_id_or_position(write, loss_of, refusal):
    scores = "id,target\n007,0.2\n7,0.9"
    assert loss_of(scores, labels_file=write("ID,target\n7,1\n007,0", "y.csv")) == pytest.approx(
        LOSS
    )
    assert loss_of(scores, labels_file=write("0\n1", "y.csv")) == pytest.approx(LOSS)
    for labels, words in {
        "id,label\n7,1\n8,0": "missing from y.csv: '007'",
        "id,label\n7,1\n7,0": "repeated in y.csv: '7'",
        "label\n1\n0\n1": "3 labels",
        "id,label\n9,1\n7,1\n007,0": "missing from in.csv: '9'",
    }.items():
        assert words in refusal(scores, labels_file=write(labels, "y.csv"))
    assert "y.csv, line 3" in refusal(
        "p_a,p_b\n.9,.1\n.2,.8", labels_file=write("label\na\nc", "y.csv")
    )


def test_classes_may_share_many_opening_words():
    classes = tuple(f"Disease of the heart and the lungs, {form}" for form in ("a", "b", "c"))
    assert tuple(dx.read(pets(rows=50, classes=classes)).classes) == classes
