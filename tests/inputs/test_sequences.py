"""Tables with a document, a position and a token."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import diagnostics as dx
from diagnostics.inputs.formats.delimited import TextSource
from diagnostics.inputs.stream import Stream
from tests.inputs.test_stream import stream  # noqa: F401 (a fixture)

ODD = [" the", "the", "The", "007", "7", "1.0", " ", "  ", "\n", "\r", "\r\n", '"', ",", ", ", ";"]
ODD += ["NA", "null", "nan", "None", "True", "-100", "=", "<b>", "\t", "", "[1]", "a|b", "\\", "é"]


def text(tokens=ODD, documents=3):
    rows = len(tokens) * documents
    return pd.DataFrame(
        {
            "doc_id": np.repeat([f"d{number}" for number in range(documents)], len(tokens)),
            "position": np.tile(np.arange(len(tokens)), documents),
            "token": list(tokens) * documents,
            "logprob": -np.random.default_rng(0).exponential(2, rows).round(4),
        }
    )


def tokens_of(run):
    return [run.classes[index] for part in run.parts() for index in part.labels]


def positions_of(run):
    return np.concatenate([part.places.positions for part in run.parts()]).tolist()


def in_lists(table):
    lists = table.groupby("doc_id").agg(tokens=("token", list), token_logprobs=("logprob", list))
    return lists.reset_index()


WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False, lineterminator="\r\n"),
    "tsv": lambda table, path: table.to_csv(path, index=False, sep="\t", lineterminator="\r\n"),
    "quoted.csv": lambda table, path: table.to_csv(path, index=False, quoting=csv.QUOTE_ALL),
    "ragged.csv": lambda table, path: path.write_bytes(
        table.to_csv(index=False, lineterminator="\r\n").encode().rstrip() + b",\r\n"
    ),
    "parquet": lambda table, path: table.to_parquet(path, row_group_size=20),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "lists.parquet": lambda table, path: in_lists(table).to_parquet(path),
    "lists.jsonl": lambda table, path: in_lists(table).to_json(path, orient="records", lines=True),
    "lists.csv": lambda table, path: in_lists(table).to_csv(path, index=False),
}


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize("ending", WRITERS)
def test_tokens_are_exact_text(tmp_path, stream, ending, is_streamed):  # noqa: F811
    table = text()
    path = tmp_path / f"in.{ending}"
    WRITERS[ending](table, path)
    if is_streamed:
        stream(2_000)
    run = dx.read(path)
    assert tokens_of(run) == table.token.tolist()
    assert positions_of(run) == table.position.tolist()
    assert run.head.vocabulary is not None
    assert run.census.groups == 3
    assert dx.check_loss(run).loss == pytest.approx(-table.logprob.mean())


def test_tokens_in_a_workbook(tmp_path):
    table = text([token for token in ODD if "\r" not in token])  # XML reads it as a line feed
    table.to_excel(tmp_path / "in.xlsx", index=False)
    assert tokens_of(dx.read(tmp_path / "in.xlsx")) == table.token.tolist()


@settings(max_examples=40)
@given(tokens=st.lists(st.text(' ,;"\\\n\r\t|.1a', max_size=4), min_size=1, max_size=12))
def test_any_tokens_survive_a_csv(tmp_path_factory, tokens):
    table = text([*tokens, "end"])
    path = tmp_path_factory.mktemp("tokens") / "in.csv"
    WRITERS["csv"](table, path)
    assert tokens_of(dx.read(path)) == table.token.tolist()


def test_tokens_that_look_like_numbers_stay_text(write):
    run = dx.read(write("t,piece,nll\n0,1.0,1.5\n1,1.50,2.5\n2,007,0.5\n"), token="piece")
    assert tokens_of(run) == ["1.0", "1.50", "007"]


def test_a_space_after_each_separator_is_no_part_of_a_token(write):
    rows = 'a, 0,  the, 1.5\na, 1, the, 1.5\na, 2, ",\n, ", 1.5\na, 3,  , 1.5\n'
    run = dx.read(write(f"doc, position, token, nll\n{rows}"))
    assert tokens_of(run) == [" the", "the", ",\n, ", " "]


def test_line_breaks_in_tokens_take_no_slow_pass(tmp_path, monkeypatch):
    WRITERS["csv"](text(), tmp_path / "in.csv")
    source = TextSource(tmp_path / "in.csv", "in.csv", "utf-8")
    monkeypatch.setattr(source, "_records", None)
    assert source.table.num_rows == 3 * len(ODD)


def test_a_bare_quote_swallows_no_rows(refusal):
    rows = 'a,0,",-1.5\na,1,x,-1.5\na,2,",-1.5\na,3,y,-1.5\n'
    assert "line 2: it opens a quote" in refusal(f"doc,position,token,logprob\n{rows}")


def test_ids_stay_ids_and_take_a_vocabulary(write):
    path = write("doc,token_id,nll\na,2,1.5\na,-100,0.0\na,0,0.5\n")
    run = dx.read(path)
    assert (tokens_of(run), run.census.ignored, run.head.vocabulary) == (["2", "0"], 1, None)
    assert positions_of(run) == [0, 2]
    assert tokens_of(dx.read(path, vocabulary=["5", "b", " c"])) == [" c", "5"]
    with pytest.raises(dx.InputError, match="line 2, column 'token_id': the label '2' is no token"):
        dx.read(path, vocabulary=["a", "b"])


@pytest.mark.parametrize("has_positions", [False, True])
def test_a_stream_in_any_order_keeps_its_places(tmp_path, stream, has_positions):  # noqa: F811
    table = text(documents=5)
    table.loc[table.position == 0, "logprob"] = np.nan
    table = table.sample(frac=1, random_state=0)
    saved = table
    if not has_positions:
        table = table.sort_values("position", kind="stable")
        saved = table.drop(columns="position")
    saved.to_parquet(tmp_path / "in.parquet", row_group_size=20, index=False)
    stream(2_000)
    run = dx.read(tmp_path / "in.parquet")
    assert isinstance(run, Stream)
    assert len(list(run.parts())) > 3
    assert positions_of(run) == table.dropna().position.tolist()
    assert (run.census.ignored, run.census.missing_scores, run.census.groups) == (5, 0, 5)


def test_only_a_first_token_may_lack_its_loss():
    table = text()
    table.loc[[0, 5], "logprob"] = np.nan
    census = dx.read(table).census
    assert (census.ignored, census.missing_scores) == (1, 1)


@pytest.mark.parametrize(
    ("cell", "problem"),
    [("1.5", "'1.5' is no"), ("x", "'x' is no"), ("", "an empty"), ("-1", "'-1'"), ("1", "twice")],
)
def test_a_bad_position_is_located(refusal, loss_of, cell, problem):
    table = f"doc,position,token,nll\na,0,x,1.0\na,1,y,1.0\nb,1,y,1.0\na,{cell},z,1.0\n"
    message = refusal(table)
    assert message.startswith("in.csv, line 5, column 'position'")
    assert problem in message
    assert loss_of(table, position="none") == 1


def test_a_row_without_a_document_is_located(refusal):
    message = refusal("sentence,token,nll\n1,a,1.5\n,b,1.5\n2,c,1.5\n")
    assert message.startswith("in.csv, line 3, column 'sentence': the cell is empty")


def test_documents_are_the_groups_unless_there_is_one():
    assert dx.read(text(documents=2)).census.groups == 2
    assert dx.read(text(documents=1)).census.groups is None
    assert dx.read(text(), group="none").census.groups is None
    run = dx.read(text(), token="none", document="none", position="none")
    assert not run.has_sequences
    assert not run.head.has_labels


def test_positions_tell_sentences_from_documents():
    table = text(documents=4).rename(columns={"doc_id": "sentence_id"})
    table["doc_id"] = table.sentence_id.isin(["d0", "d1"]).astype(int)
    assert dx.read(table).origin.sequences.document == "sentence_id"


def test_models_with_other_tokenizers_are_runs_with_their_own_tokens():
    table = pd.concat([text(["ab", "c"]).assign(model="x"), text("abc").assign(model="y")])
    assert [list(run.classes) for run in dx.read_all(table)] == [["ab", "c"], ["a", "b", "c"]]


def test_a_documents_label_is_not_that_of_its_tokens():
    table = text()
    assert tokens_of(dx.read(table.assign(label=table.doc_id))) == table.token.tolist()
    tagged = dx.read(table.assign(label=table.position % 2))
    assert (list(tagged.classes), tagged.origin.sequences.token) == (["0", "1"], "token")


def test_best_guesses_are_kept_as_text(tmp_path):
    table = text().assign(predicted=["1.0", "1.50", "007"] * len(ODD), top_logprob=-0.01)
    WRITERS["csv"](table, tmp_path / "in.csv")
    run = dx.read(tmp_path / "in.csv")
    assert run.origin.sequences.expected == "predicted"
    assert run.users_columns()["predicted"].to_pylist() == table.predicted.tolist()


def test_tagging_keeps_its_scores_and_its_sequences():
    table = text().drop(columns="logprob").rename(columns={"doc_id": "sentence"})
    table = table.assign(label=np.resize(["O", "PER", "O"], len(table)), p_O=0.75, p_PER=0.25)
    run = dx.read(table)
    assert run.head.has_scores
    assert (run.origin.sequences.token, run.census.groups) == ("token", 3)
    assert positions_of(run) == table.position.tolist()
    assert not dx.read(table.assign(position=1)).has_sequences
    assert not dx.read(table.drop(columns="token")).has_sequences


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_what_completion_apis_give(write):
    echoed = {
        "tokens": ["A", " b", " c"],
        "token_logprobs": [None, -1.0, -2.0],
        "top_logprobs": [None, {" b": -1.0, " x": -0.5}, {" c": -0.1}],
    }
    chat = [{"token": " b", "logprob": -1.0, "bytes": [1]}, {"token": " c", "logprob": -2.0}]
    for logprobs in (echoed, {"content": chat}):
        for record in ({"logprobs": logprobs}, {"choices": [{"logprobs": logprobs}]}):
            run = dx.read(write(lines(record | {"id": "a"}, record | {"id": "b"}), "in.jsonl"))
            assert tokens_of(run) == [" b", " c"] * 2
            assert (run.losses.tolist(), run.census.groups) == ([1, 2, 1, 2], 2)
    run = dx.read(write(lines(echoed, echoed), "in.jsonl"))
    assert run.users_columns()[run.origin.sequences.expected].to_pylist() == [" x", " c"] * 2


def test_lists_of_other_lengths(write):
    good = {"tokens": ["a", "b", "c"], "losses": [1.5, 2.5]}
    assert tokens_of(dx.read(write(lines(good, good), "in.jsonl"))) == ["b", "c"] * 2
    with pytest.raises(dx.InputError, match="line 3, column 'tokens': the list has 5 tokens"):
        dx.read(write(lines(good, good, good | {"tokens": list("abcde")}), "in.jsonl"))
    with pytest.raises(dx.InputError, match="line 2, column 'losses': -3"):
        dx.read(write(lines(good, good | {"losses": [1.0, -3.0]}), "in.jsonl"))
