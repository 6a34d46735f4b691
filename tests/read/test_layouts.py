"""The layouts that other tools write, beyond the sample files."""

import bz2
import json
import lzma
import pickle
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import special
from support import assert_cases, binormal, class_scores, csv_rows, parquet, read, workbook

import cutwise as cw
from cutwise._read.files.cells import ties

pytestmark = pytest.mark.usefixtures("in_tmp_path")
NAMES = ["cat", "dog", "fox"]
ANSWERS = "--min-precision 0.9 --prevalence sample --save r.json"


def macro(run):
    return run.json["means"]["macro"]["auc"]["value"]


# Many classes.


@pytest.fixture
def animals(rng, write):
    y, p = class_scores(rng, 900)
    logits = np.log(p) + 3 * rng.normal(size=(900, 1))
    columns = {"y": y, "p_class": np.array(NAMES)[p.argmax(1)], "confidence": p.max(1)}
    for i, name in enumerate(NAMES):
        columns |= {f"p_{name}": p[:, i], name: p[:, i], f"z_{name}": logits[:, i]}
    write("cases.csv", columns)
    return pd.DataFrame(columns)


def test_class_scores_may_be_listed_or_stand_beside_the_prediction(cli, animals):
    want = cw.evaluate(cw.tabulate_classes(animals.y, animals[NAMES])).means["macro"]["auc"].value
    for columns in NAMES, [f"p_{name}" for name in NAMES[::-1]], ["p_*"]:
        words = [word for one in columns for word in ("--class-scores", one)]
        assert macro(cli("evaluate cases.csv --label y --json", words)) == pytest.approx(want)
        found = cw.evaluate(animals, label="y", class_scores=columns if columns[1:] else "p_*")
        assert found.means["macro"]["auc"].value == pytest.approx(want)


def test_a_numeric_prediction_is_passed_over_too(rng):
    y, p = class_scores(rng, 200, range(3))
    frame = pd.DataFrame(p).add_prefix("pred_").assign(y=y, pred_label=p.argmax(1))
    assert list(cw.evaluate(frame, label="y", class_scores="pred_*").scores) == ["0", "1", "2"]


@pytest.mark.parametrize("goal", ["--max-fnr 0.1 --save r.json", f"--abstain {ANSWERS}"])
def test_a_rule_on_logits_decides_as_one_on_their_softmax(cli, animals, goal):
    def decisions(*options):
        assert cli("threshold cases.csv --label y", goal, *options).code == 0
        assert cli("apply r.json cases.csv -o out.csv").code == 0
        assert cli("check r.json cases.csv").code == 0
        written = pd.read_csv("out.csv").filter(like="decision")
        sql = cli("export r.json --dialect duckdb").out
        assert (duckdb.sql(f"SELECT {sql} FROM 'cases.csv'").df().to_numpy() == written).all(
            axis=None
        )
        return written

    written = decisions("--class-scores p_*")
    assert decisions("--class-scores z_* --softmax").equals(written)
    rule, logits = cw.load_rule("r.json"), animals.filter(like="z_")
    want = written.decision if "abstain" in goal else written == "positive"
    assert (pickle.loads(pickle.dumps(rule)).predict(logits) == want).all(axis=None)
    assert rule.to_dict()["version"] == 3
    tabulate = cw.tabulate_top if "abstain" in goal else cw.tabulate_classes
    with pytest.raises(cw.InputError, match="with softmax=True"):
        cw.check(rule, tabulate(animals.y, logits.to_numpy()))


def test_softmax_survives_huge_and_masked_logits():
    logits = np.array([[900, 899, -np.inf], [-900, -899, -901], [0, 0, 5]])
    found = cw.tabulate_classes([0, 1, 2], logits, softmax=True)
    want = cw.tabulate_classes([0, 1, 2], special.softmax(logits, axis=1))
    assert [cw.roc(own) for own in found.values()] == [cw.roc(own) for own in want.values()]


def test_an_answer_and_its_confidence_serve_as_the_top_class_does(cli, animals, write):
    top = cli("threshold cases.csv --label y --class-scores p_* --abstain --json", ANSWERS).json
    want = cw.load_rule("r.json").predict(animals[NAMES]).tolist()
    own = "--label y --predicted p_class --score confidence --abstain"
    assert cli("threshold cases.csv --json", own, ANSWERS).json["threshold"] == top["threshold"]
    assert "Answer with the top class when confidence" in str(cw.load_rule("r.json"))
    assert cli("apply r.json cases.csv -o out.csv --json").json["review"] == want.count("review")
    assert [row[-1] for row in csv_rows("out.csv")[1:]] == want
    sql = cli("export r.json --dialect duckdb").out
    assert [one for (one,) in duckdb.sql(f"SELECT {sql} FROM 'cases.csv'").fetchall()] == want
    assert cli("report cases.csv -o r.docx", own).code == 0
    frame = animals.assign(y=animals.y.str.upper())
    found = cw.evaluate(frame, label="y", predicted="p_class", score="confidence", abstain=True)
    assert found.scores["confidence"].n_pos == top["sample"]["n_pos"]

    animals.assign(y=np.roll(animals.y, 1)).to_csv("worse.csv")
    assert (
        cli("check r.json worse.csv").code
        == cli("monitor r.json worse.csv --state s.json").code
        == 4
    )
    write("gap.csv", {"p_class": ["", "cat"], "confidence": [1, 1]})
    assert "'p_class' has 1 missing" in cli("apply r.json gap.csv -o out.csv").err
    cli("apply r.json gap.csv -o gap_out.csv --drop-missing")
    assert [row[-1] for row in csv_rows("gap_out.csv")[1:]] == ["", "cat"]
    assert "never equals" in cli("evaluate cases.csv", own.replace("p_class", "cat")).err


@pytest.mark.parametrize("memory", [None, "1MB"])
@pytest.mark.parametrize("design", [{}, {"cluster": "id"}, {"by": "g", "frequency": "f"}])
def test_each_of_many_labels_uses_its_own_rows(rng, write, memory, design):
    n = 6000
    y = (rng.random((n, 3)) < 0.3) * 1.0
    x = rng.normal(size=(n, 3)) + y
    y[rng.random((n, 3)) < [0.5, 0.1, 0]] = x[rng.random((n, 3)) < [0, 0.1, 0]] = np.nan
    columns = {
        f"{k}_{name}": own[:, i] for k, own in (("y", y), ("p", x)) for i, name in enumerate(NAMES)
    }
    columns |= {"id": np.arange(n) // 2, "g": np.arange(n) % 2, "f": 1 + (np.arange(n) % 25 == 0)}
    path, options = write("cases.csv", columns), {"missing": "drop", **design}
    found = cw.evaluate(path, label="y_*", class_scores="p_*", memory_limit=memory, **options)
    for name, own in found.scores.items():
        (alone,) = cw.evaluate(
            path, label=f"y_{name}", score=f"p_{name}", **options
        ).scores.values()
        for ours, theirs in zip(
            [own, *own.groups.values()], [alone, *alone.groups.values()], strict=True
        ):
            assert (ours.n_pos, ours.n_neg) == (theirs.n_pos, theirs.n_neg)
            assert (ours.auc.value, ours.auc.low) == pytest.approx(
                (theirs.auc.value, theirs.auc.low)
            )
    errors = [own.auc.std_error for own in found.scores.values()]
    assert found.means["macro"]["auc"].std_error == pytest.approx(
        np.hypot.reduce(errors) / 3, rel=0.05
    )
    counts = pickle.loads(pickle.dumps(cw.tabulate_classes(y, x, missing="drop")))
    assert [own.n_dropped for own in counts.values()] == np.isnan(x + y).sum(axis=0).tolist()


def test_one_label_that_follows_its_score_is_refused_alone(rng):
    y = (rng.random((3000, 2)) < 0.3) * 1.0
    x = rng.normal(size=y.shape) + y
    y[x[:, 0] < 0.5, 0] = np.nan
    counts = cw.tabulate_classes(y, x, missing="drop")
    assert cw.auc(counts[1]) == cw.auc(cw.tabulate(y[:, 1], x[:, 1]))
    with pytest.raises(cw.InputError, match="no fair sample"):
        cw.auc(counts[0])


# Two files, and rows that belong together.


def test_a_column_may_be_named_with_either_file(write):
    write("a.csv", {"id": [1, 2, 3], "v": [0.1, 0.9, 0.5]})
    write("b.csv", {"id": [3, 2, 1], "v": [0, 1, 0]})
    assert_cases(
        read("a.csv", "b.csv:v", "a.csv:v", join="b.csv", on="id"), [0, 1, 0], [0.1, 0.9, 0.5]
    )


def test_a_key_of_several_columns_keeps_its_parts_apart(write):
    write("a.csv", {"site": ["1", "11"], "id": ["11", "1"], "x": [1, 2]})
    write("b.csv", {"site": ["11", "1", "1"], "no": ["1", "11", "11"], "y": [1, 0, 0]})
    with pytest.raises(cw.InputError, match="'1, 11' is repeated"):
        read("a.csv", join="b.csv", on="site,id=no")
    write("b.csv", {"site": ["11", "1"], "no": ["1", "11"], "y": [1, 0]})
    assert_cases(read("a.csv", join="b.csv", on="site,id=no"), [0, 1], [1, 2])


def test_rows_in_order_must_be_as_many_and_agree_in_any_id(write):
    write("a.csv", "ID,x\n1,5\n\n2,6\n")
    for labels, message in (
        ("y\n0\n1\n1\n", "2 rows and b.csv has 3"),
        ("id,y\n2,1\n1,0\n", "the ID '1'"),
    ):
        with pytest.raises(cw.InputError, match=message):
            read("a.csv", join=write("b.csv", labels).name, in_row_order=True)
    assert_cases(
        read("a.csv", join=write("b.csv", "id,y\n1,0\n2,1\n"), in_row_order=True), [0, 1], [5, 6]
    )


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.permutations(range(18)))
def test_merged_rows_give_the_cases_in_any_order(write, order):
    y, x = [0, 1] * 3, [3, 1, 4, 1.5, 9, 2]
    rows = [
        f"{i},{cells}" for i in range(6) for cells in (f"{y[i]},", f"NA,{x[i]}", f"{y[i]}.0,-999")
    ]
    path = write("visits.csv", "\n".join(["id,y,x", *(rows[i] for i in order)]))
    assert_cases(read(path, merge_rows="id", missing_values=[-999]), y, x)


def test_rows_that_disagree_are_not_merged(cli, write):
    write("visits.csv", "id,y,x\n1,0,\n1,,5\n2,1,6\n2,,7\n")
    run = cli("evaluate visits.csv --label y --score x --merge-rows id")
    assert run.code == 2 and "both '6' and '7' for id '2'" in run.err


def test_a_gap_inside_a_groups_column_is_a_missing_value(cli, write):
    write("book.xlsx", workbook(A=[["Ill", "Well"], [5, 1], [None, 2], [7, 3], [None, 6]]))
    lists = "evaluate --positive-scores book.xlsx:Ill --negative-scores book.xlsx:Well --json"
    assert "1 missing value" in cli(lists).err
    found = cli(lists, "--drop-missing").json["scores"]["score"]
    assert (found["n_pos"], found["n_neg"], found["n_dropped"]) == (2, 4, 1)
    assert "input" in cli(lists.replace("evaluate", "report")[:-7], "-o book.xlsx --overwrite").err


# Several positive labels.


def test_several_grades_may_be_positive(cli, write, rng):
    grade = rng.integers(4, size=400)
    x = grade + rng.normal(size=400)
    write("cases.csv", {"y": grade, "x": x})
    want = cw.choose_threshold(cw.tabulate(grade >= 2, x), cw.MaxFNR(0.1))
    assert (
        cw.choose_threshold(cw.tabulate(grade, x, pos_label=[2, 3]), cw.MaxFNR(0.1)).threshold
        == want.threshold
    )
    asked = "cases.csv --label y --score x --positive 2 --positive 3"
    assert "y = 2 or 3" in cli("evaluate", asked).out
    assert (
        cli("threshold", asked, "--max-fnr 0.1 --save r.json --json").json["threshold"]
        == want.threshold
    )
    assert json.loads(Path("r.json").read_text())["version"] == 3
    write("new.csv", {"y": [0, 3, 3], "x": [-9, -9, 9]})
    assert cli("check r.json new.csv --json").json["limits"][0]["value"] == 0.5
    assert cli("check r.json cases.csv --positive 3 --negative 0").code == 2


def test_other_labels_are_negative_only_if_that_is_clear():
    for labels, positive in (
        ([0, 1, 2, 3, 9], [2, 3]),
        (["none", "mild", "bad", "worse"], ["bad", "worse"]),
    ):
        with pytest.raises(cw.InputError, match="Name each negative"):
            cw.tabulate(labels, range(len(labels)), pos_label=positive)
        counts = cw.tabulate(labels, range(len(labels)), pos_label=positive, neg_label=labels[:2])
        assert (counts.n_pos, counts.n_neg) == (2, 2)
    with pytest.raises(cw.InputError, match="'wrose'"):
        cw.tabulate(
            ["none", "bad", "worse"], [1, 2, 3], pos_label=["bad", "wrose"], neg_label="none"
        )


# Cells and formats.


def test_paths_lead_into_parquets_lists_and_sparse_vectors(cli, write):
    dense, sparse = {"type": 1, "size": None, "indices": None}, {"type": 0, "size": 2}
    vectors = [dense | {"values": [0.3, 0.7]}, sparse | {"indices": [1], "values": [1.0]}]
    vectors.append(sparse | {"indices": [0], "values": [1.0]})
    nested = [{"p": [1 - p, p]} for p in (0.7, 1.0, 0.0)]
    path = write("a.parquet", parquet({"y": [0, 1, 0], "v": pa.array(vectors), "out": nested}))
    for score in "v.values.1", "out.p.1":
        assert_cases(read(path, score=score), [0, 1, 0], [0.7, 1, 0])
        assert list(cw.evaluate(path, label="y", class_scores=f"{score[:-1]}*").scores) == [
            "0",
            "1",
        ]
    cli("threshold a.parquet --label y --score out.p.1 --best youden --save r.json")
    cli("apply r.json a.parquet -o b.parquet")
    assert list(pd.read_parquet("b.parquet")) == ["y", "v", "out", "decision"]


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize(
    ("a", "b", "are_alike"),
    [
        ("0.99999999999999998", "0.99999999999999999", False),
        ("0.5", "0.50000000000000000001", False),
        ("1.0000000000000000001e-3", "1.0000000000000000002e-3", False),
        ("0.1", "0.10000000000000001", True),
        ("0.1", "1.000000000000000056e-01", True),
        ("0.12345678901234567890123", "0.123456789012345678901230", True),
    ],
)
@pytest.mark.parametrize("worth_a_sort", [0, 10**6])
def test_decimals_that_would_tie_are_refused_unless_they_are_one_number(
    write, monkeypatch, mark, a, b, are_alike, worth_a_sort
):
    monkeypatch.setattr(ties, "_WORTH_A_SORT", worth_a_sort)
    rows = ["y;x", *(f"0;{i}.{'3' * 25}" for i in range(2, 1500)), f"0;{a}", f"1;{b}"]
    path = write("cases.csv", "\n".join(rows).replace(".", mark))
    if are_alike:
        assert cw.auc(read(path)).value == pytest.approx(0.5 / 1499)
    else:
        with pytest.raises(cw.InputError, match="would tie"):
            read(path)


@pytest.mark.parametrize(
    ("labels", "refused"),
    [
        ({1: "no pain", 9: "worst pain"}, None),
        ({9: "Don't know"}, "Don't know"),
        ({1: "a", 2: "b", 3: "c", 4: "d", 9: "Missing"}, "Missing"),
    ],
)
def test_a_value_label_that_says_unknown_is_refused(labels, refused):
    y, x = [0, 0, 1, 1, 1], [1, 2, 3, 4, 9]
    pyreadstat.write_sav(
        pd.DataFrame({"y": y, "x": x}), "a.sav", variable_value_labels={"x": labels}
    )
    if refused:
        with pytest.raises(cw.InputError, match=refused):
            read("a.sav")
        assert read("a.sav", missing_values=[refused], missing="drop").n_dropped == 1
    assert read("a.sav", missing_values=[] if refused else None).n_pos == 3


@pytest.mark.parametrize(
    "words",
    [
        "arrays.npz --sheet A",
        "arrays.npz --encoding cp1252",
        "arrays.npz --no-header",
        "a.parquet --no-header",
        "a.parquet --header",
        "a.parquet --encoding utf-8",
        "a.xlsx --encoding cp1252",
    ],
)
def test_an_option_that_a_format_has_no_use_for_is_refused(cli, write, words):
    np.savez("arrays.npz", y=[0, 1], x=[1, 2])
    write("a.parquet", parquet({"y": [0, 1], "x": [1, 2]}))
    write("a.xlsx", workbook(A=[["y", "x"], [0, 1], [1, 2]]))
    run = cli("evaluate --label y --score x", words)
    assert run.code == 2 and f"{words.split()[1]} does not apply" in run.err


@pytest.mark.parametrize(
    "encoding", ["latin-1", "Latin_1", "cp1252", "mac_roman", "euc_kr", "utf-8-sig"]
)
def test_pythons_names_of_encodings_serve_for_stata(encoding):
    pd.DataFrame({"y": [0, 1], "x": [1.0, 2.0]}).to_stata("a.dta", version=114)
    assert_cases(read("a.dta", encoding=encoding), [0, 1], [1, 2])


@pytest.mark.parametrize("packing", [bz2, lzma])
def test_bzip2_and_xz_are_unpacked(write, rng, packing):
    y, x = binormal(rng, 20, 20)
    content = packing.compress(write("a.csv", {"y": y, "x": x}).read_bytes())
    assert_cases(read(write("packed", content)), y, x)
    with pytest.raises(cw.InputError, match="damaged or cut-off"):
        read(write("cut", content[:-20]))


def test_a_list_of_scalars_that_numpy_cannot_take():
    class Narrow:
        def __init__(self, value):
            self.tolist = lambda: value

        def __array__(self, *_, **__):
            raise TypeError("Got unsupported ScalarType BFloat16")

    assert_cases(cw.tabulate([0, 1], [Narrow(0.5), Narrow(0.75)]), [0, 1], [0.5, 0.75])


def test_the_heading_says_that_labels_differ_in_their_rows(cli, write):
    write("m.csv", "y_a,y_b,p_a,p_b\n1,,9,1\n0,1,2,8\n1,0,3,2\n1,1,7,6\n0,0,4,7\n")
    run = cli("evaluate m.csv --label y_* --class-scores p_* --drop-missing")
    assert "(2 labels, 4 to 5 complete cases each)" in run.out
