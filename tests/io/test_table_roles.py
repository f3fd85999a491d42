"""Long tables, logs, counts and chosen columns, from files and DataFrames; and tables of other kinds."""

import io
import json
import math
import re
import shlex
import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import ata_verify as av
from ata_verify.io.tables.roles import aggregation

BERNOULLI = {"family": "bernoulli"}
GAUSSIAN = {"family": "gaussian", "variance": 1}
LOG_ROLES = {"control_column": "arm", "value_column": "click"}
LOG = "arm,click,note\nA,1,x\nB,0,x\nA,0,x\nB,1,x\nA,1,x\n"
LOG_MEANS = (Fraction(2, 3), Fraction(1, 2))
WIDE = av.Instance({"m1": ["0.5", "0.4"], "m2": ["0.5", "0.6"]}, controls=["A", "B"], **BERNOULLI)


def compute_divergence(p, q):
    return p * math.log(p / q) + (1 - p) * math.log((1 - p) / (1 - q))


@pytest.fixture
def load_text(tmp_path):
    def load(text, **keywords):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return av.load(path, **(keywords if "family" in keywords else BERNOULLI | keywords))

    return load


@pytest.fixture(params=["text", "frame", "parquet", "xlsx", "json"])
def load_table(request, tmp_path, load_text):
    """Load CSV text from each kind of source."""

    def load(text, **keywords):
        keywords = keywords if "family" in keywords else BERNOULLI | keywords
        if request.param == "text":
            return load_text(text, **keywords)
        frame = pd.read_csv(io.StringIO(text))
        if request.param == "frame":
            return av.load(frame, **keywords)
        path = tmp_path / f"table.{request.param}"
        if request.param == "json":
            frame.to_json(path, orient="records")
        else:
            (frame.to_excel if request.param == "xlsx" else frame.to_parquet)(path, index=False)
        return av.load(path, **keywords)

    return load


CLOSE_PAIR = 0.1 / compute_divergence(0.4, 0.6)
THREE_ARMS = 0.6 / compute_divergence(0.2, 0.8) + 0.4 / compute_divergence(0.4, 0.8)
PULLS = [1, 0, 0, 1, 1, 0, 0, 0, 1, 1, 0, 0, 1, 1, 0]


@pytest.mark.parametrize(
    ("text", "family", "flags", "expected"),
    [
        (
            "model,arm,mean\nm1,A,0.5\nm1,B,0.4\nm2,A,0.5\nm2,B,0.6\n",
            "bernoulli",
            "--parameter-column model --control-column arm --value-column mean",
            CLOSE_PAIR,
        ),
        ("model,A,B,prior\nm1,0.5,0.4,0.7\nm2,0.5,0.6,0.3\n", "bernoulli", "--columns A,B", CLOSE_PAIR),
        (
            "model,A,B\nm1,0.5,0.4\nm2,0.5,0.8\nAverage,0.5,0.6\n",
            "bernoulli",
            "--summary-rows skip",
            0.1 / compute_divergence(0.4, 0.8),
        ),
        ("model,A,B\ncalm,0.5,0.4\n#2 storm,0.5,0.6\nother,0.5,0.3\n", "bernoulli", "", CLOSE_PAIR),
        (
            "M & A & B \\\\\nt & $\\frac{1}{2}$ & $\\frac{2}{5}$ \\\\\nalt & 0.5 & 0.6 \\\\\n",
            "bernoulli",
            "",
            CLOSE_PAIR,
        ),
        (
            "M & A & B \\\\\na & 0.5 & 0.4 \\\\\nb & 0.5 & 0.6 \\\\\n% c & 0.5 & 0.51 \\\\\n",
            "bernoulli",
            "",
            CLOSE_PAIR,
        ),
        (
            "| M | A | B |\n|:--|--:|--:|\n| one | **0.5** | 0.4 |\n| two | 0.5 | **0.6** |\n",
            "bernoulli",
            "",
            CLOSE_PAIR,
        ),
        (
            "model;A;B\nm1;1.500;900\nm2;1.500;2.100\n",
            "poisson",
            "--decimal comma",
            600 / (900 * math.log(900 / 2100) + 1200),
        ),
        ("Ad 1\tAd 2\tAd 3\n1\t0\t0\n1\t1\t0\n0\t0\t1\n1\t0\t0\n1\t1\t0\n", "bernoulli", "--samples", THREE_ARMS),
        (
            ",timestamp,item_id,click\n"
            + "".join(f"{t},2020-01-01 00:00:{t:02}+00:00,{t % 3},{click}\n" for t, click in enumerate(PULLS)),
            "bernoulli",
            "--control-column item_id --value-column click",
            THREE_ARMS,
        ),
        (
            'rank,caption,score,precision,votes\n0,"Mind the step, Al.",2.0,0.08,100\n1,Wrong door.,1.7,inf,100\n'
            '2,"""Stay,"" it says.",1.4,0.08,100\n',
            "gaussian --variance 1",
            "--control-column caption --value-column score",
            2 / 0.3 + 2 / 0.6,
        ),
    ],
)
def test_command_gives_the_constant_or_stops_until_roles_are_declared(cli, tmp_path, text, family, flags, expected):
    (path := tmp_path / "table.txt").write_text(text)
    command = ["bound", str(path), "--json", "--family", *family.split()]
    if flags:
        refusal = cli(*command)
        assert refusal.status == 2
        assert any(flag in refusal.err for flag in flags.split() if flag.startswith("--"))
    first_bound = json.loads(cli(*command, *shlex.split(flags)).out)["parameters"][0]
    assert float(Fraction(first_bound["constant"]["lower"])) == pytest.approx(expected)


@pytest.mark.parametrize(
    "label", ["prior", "n", "N", "sd", "votes", "user_id", "userId", "SE", "std_A", "P(model)", "Fall"]
)
def test_statistic_column_is_never_a_control(load_table, label):
    text = f"model,A,B,{label}\nm1,0.5,0.4,170\nm2,0.5,0.6,130\n"
    with pytest.raises(av.InputError, match=rf"'{re.escape(label)}' looks like a statistic.*columns=\['A', 'B'\]"):
        load_table(text, **GAUSSIAN)
    with pytest.raises(av.InputError, match=rf"'{re.escape(label)}' looks like a statistic.*av\.load"):
        av.Instance(pd.read_csv(io.StringIO(text)), **GAUSSIAN)
    assert load_table(text, columns=["A", "B"]) == WIDE


@pytest.mark.parametrize(
    "header",
    [
        "arm 1,arm 2",
        "aspirin,placebo",
        "p1,p2",
        "P(A),P(B)",
        "mu_1,mu_2",
        "mean_A,mean_B",
        "control,treatment",
        "M,N",
        "Var A,Var B",
        "A (n=40),B (n=38)",
        "10 mg,20 mg",
    ],
)
def test_ordinary_control_names_need_no_option(load_table, header):
    assert load_table(f"model,{header}\nm1,0.5,0.4\nm2,0.5,0.6\n").controls == tuple(header.split(","))


def test_chosen_columns_keep_names_and_summary_checks(load_table):
    text = "k,A,B,model\n7,0.5,0.4,m1\n8,0.5,0.6,m2\n9,0.5,0.5,Average\n"
    with pytest.raises(av.InputError, match="'Average' looks like"):
        load_table(text, columns=["A", "B"])
    assert load_table(text, columns=["A", "B"], summary_rows="skip") == WIDE


def test_long_table_equals_wide_table(load_table):
    text = "model,arm,mean\nm1,A,0.5\nm2,B,0.6\nm1,B,0.4\nm2,A,0.49999999999999994\n"
    roles = {"parameter_column": "model", "control_column": "arm", "value_column": "mean"}
    assert load_table(text, **roles) == WIDE
    with pytest.raises(av.InputError, match="'B' has no observation under the parameter 'm1'"):
        load_table(text.replace("m1,B,0.4\n", ""), **roles)


@pytest.mark.parametrize("text", [LOG, LOG.replace("1", "True").replace("0", "False")])
def test_log_is_one_unstructured_truth(load_table, text):
    expected = av.Instance([LOG_MEANS], controls=["A", "B"], structure="unstructured", **BERNOULLI)
    assert load_table(text, **LOG_ROLES) == expected


def test_controls_are_ordered_by_number_or_as_declared(load_table):
    assert load_table("arm,click\n10,1\n9,0\n", **LOG_ROLES).controls == ("9", "10")
    assert load_table(LOG, controls=["B", "A"], **LOG_ROLES).get_means(0) == LOG_MEANS[::-1]


def test_missing_observation_is_an_error_unless_skipped(load_table):
    with pytest.raises(av.InputError, match=r"(line 7|row 6), column 'click'.*skip_missing=True"):
        load_table(LOG + "B,NA,x\n", **LOG_ROLES)
    assert load_table(LOG + "B,NA,x\n,1,x\n", skip_missing=True, **LOG_ROLES).get_means(0) == LOG_MEANS


def test_totals_are_pooled_over_trials(load_table):
    instance = load_table("arm,click,n\nA,1,10\nB,3,7\nA,29,90\nB,0,0\n", trials_column="n", **LOG_ROLES)
    assert instance.get_means(0) == (Fraction(30, 100), Fraction(3, 7))


def test_counts_and_observed_states_give_categorical_laws(load_table):
    keys = {"family": "categorical", "structure": None, "control_column": "arm"}
    counts = load_table("arm,low,high\nA,1,2\nB,1,0\nB,0,1\n", count_columns=["low", "high"], states=[1, 5], **keys)
    observations = load_table("arm,stars\nA,5\nA,1.0\nA,5\nB,1\nB,5\n", value_column="stars", **keys)
    expected = [[["1/3", "2/3"], ["1/2", "1/2"]]]
    assert counts == observations == av.Instance(expected, family="categorical", controls=["A", "B"], states=[1, 5])


def test_samples_are_averaged_by_column(load_table):
    text = "id,A,B\n7,True,0\n8,False,1\n9,True,\n"
    assert load_table(text, samples=True, skip_missing=True).get_means(0) == LOG_MEANS
    with pytest.raises(av.InputError, match="'seed'"):
        load_table("A,B,seed\n1,0,1\n0,1,1\n", samples=True)
    with pytest.raises(av.InputError, match="'Total' looks like a total"):
        load_table("who,A,B\nx,1,0\ny,0,1\nTotal,1,1\n", samples=True)


@pytest.mark.parametrize(
    "text",
    [
        "Pulls on 5 May\n\n" + LOG + ",,\nSource: our own trial,,\n",
        "\ufeff" + LOG.replace(",", ";").replace("\n", "\r\n"),
        LOG.replace("B,1", "arm,click,note\n# restarted\nB,1"),
        LOG.replace("x", '"Stay').replace(",", "\t"),
        LOG.replace("x", '"Stay," it says').replace(",", "\t"),
        LOG.replace("A,1,x", 'A,1,"open', 1).replace("A,0,x", 'A,0,5"'),
        LOG.replace("x", '"two\nlines, ""quoted"""'),
        LOG.upper(),
        LOG.replace("x", "inf").encode("utf-16"),
        LOG.replace("x", "é").encode("cp1252"),
        '"arm" "click"\n"1" "A" 1\n"2" "B" 0\n"3" "A" 0\n"4" "B" 1\n"5" "A" 1\n',
        pd.read_csv(io.StringIO(LOG)).to_markdown(),
        pd.read_csv(io.StringIO(LOG)).to_json(orient="records", lines=True),
        pd.read_csv(io.StringIO(LOG)).to_json(orient="index"),
    ],
)
def test_log_variants_give_the_same_means(load_text, text):
    assert load_text(text, **LOG_ROLES).get_means(0) == LOG_MEANS


@pytest.mark.parametrize("separator", ["\t", "::"])
def test_columns_without_a_header_are_numbered(load_text, separator):
    text = "196,7,4,881250949\n186,5,1,891717742\n22,7,1,878887116\n".replace(",", separator)
    with pytest.raises(av.InputError, match="'4' looks like a statistic or an identifier"):
        load_text(text, **GAUSSIAN)
    instance = load_text(text, control_column=2, value_column=3, **GAUSSIAN)
    assert (instance.controls, instance.get_means(0)) == (("5", "7"), (1, Fraction(5, 2)))


@pytest.mark.parametrize(
    ("text", "keywords", "message"),
    [
        (LOG + "A,2,x\n", {}, "line 7, column 'click'.*between 0 and 1.*trials_column"),
        (LOG + "A,inf,x\n", {}, "line 7, column 'click'.*not a finite"),
        (LOG + "A,1e999999999,x\n", {}, "line 7.*past the limit"),
        (LOG + "A,1\n", {}, "line 7: 2 cells"),
        (LOG + "A,1,x,y\n", {}, "line 7: 4 cells"),
        (LOG + "# of legs,1,x\n", {}, "line 7.*may be a comment or a row"),
        (LOG + "a,1,x\n", {}, "'A' and 'a' may be one control"),
        (LOG + "Total,0.6,x\n", {}, "'Total' looks like a total"),
        (LOG, {"value_column": "clicks"}, "no column 'clicks'; did you mean 'click'"),
        (LOG, {"value_column": None}, "control_column= needs value_column="),
        (LOG, {"samples": True}, "conflicts with samples="),
        (LOG, {"encoding": "klingon"}, "encoding: 'klingon' is unknown"),
        ("arm,click\n", {}, "no rows"),
        ("arm,click,n\nA,0.3,10\n", {"trials_column": "n"}, "not a number of successes"),
        ("arm,click,n\nA,11,10\n", {"trials_column": "n"}, "11 in 10 trials"),
        ("arm,click,n\nA,1,2.5\n", {"trials_column": "n"}, "not a count"),
    ],
)
def test_invalid_log_is_rejected(load_text, text, keywords, message):
    with pytest.raises(av.InputError, match=message):
        load_text(text, **LOG_ROLES | keywords)


def test_aggregation_is_exact_in_bounded_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(aggregation, "_BATCH_CELLS", 1000)
    values = [*map(repr, np.random.default_rng(0).normal(size=30_000).tolist()), "1e30", "1/3", "-1e30"]
    (path := tmp_path / "log.csv").write_text("arm,click\nB,0\n" + "".join(f"A,{value}\n" for value in values))
    av.load(path, **LOG_ROLES, **GAUSSIAN)  # Imports are not part of the measurement.
    tracemalloc.start()
    instance = av.load(path, **LOG_ROLES, **GAUSSIAN)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert instance.get_means(0)[1] == sum(map(Fraction, values)) / len(values)
    assert peak_bytes < 4_000_000  # Keeping the rows would take about 10 MB.


@pytest.mark.parametrize(
    "text",
    [
        "state,action,next_state,probability,reward\n0,0,0,0.8,0\n0,0,1,0.2,0\n0,1,1,1,0\n1,0,0,0.3,1\n",
        "s,a,s2,p,r\n0,0,0,0.8,0\n0,0,1,0.2,0\n0,1,1,1,0\n1,0,0,0.3,1\n1,0,1,0.7,1\n",
        "from,to,p\nx,y,0.5\nx,x,0.5\n",
        "team,A,B,C\nA,0.5,0.6,0.7\nB,0.4,0.5,0.55\nC,0.3,0.45,0.5\n",
        "team,A,B,C\nA,,6,7\nB,4,,5\nC,3,5,\n",
        "A,B,C\n0.5,0.6,0.7\n0.4,0.5,0.55\n0.3,0.45,0.5\n",
    ],
)
def test_transitions_and_preferences_are_out_of_scope(load_table, text):
    with pytest.raises(av.InputError, match="out of scope"):
        load_table(text, **GAUSSIAN)


def test_series_labels_are_kept_and_aligned():
    means = pd.Series({"old": 0.5, "new": 0.4})
    for form in (means, means.to_frame("mean"), means.to_frame().T, means.reset_index()):
        assert av.lai_robbins(form, **BERNOULLI).optimal == ("old",)
    assert av.load(means, **BERNOULLI).controls == ("old", "new")
    rows = {"m1": pd.Series({"A": 0.5, "B": 0.4}), "m2": pd.Series({"B": 0.6, "A": 0.5})}
    assert av.Instance(rows, **BERNOULLI) == WIDE


def test_index_levels_may_have_roles():
    means = pd.DataFrame([[0.5, 0.4], [0.5, 0.6]], ["m1", "m2"], ["A", "B"]).stack()
    frame = means.rename_axis(["model", "arm"]).to_frame("mean")
    assert av.load(frame, parameter_column="model", control_column="arm", value_column="mean", **BERNOULLI) == WIDE


def test_lone_observation_is_pooled_with_later_batches(load_text, monkeypatch):
    monkeypatch.setattr(aggregation, "_BATCH_CELLS", 1)
    text = "arm,click\nA,1/3\nB,0.25\nC,1e-1\nA,0.5\nB,1/2\nC,0.1\nA,0.5\n"
    assert load_text(text, **LOG_ROLES).get_means(0) == (Fraction(4, 9), Fraction(3, 8), Fraction(1, 10))
