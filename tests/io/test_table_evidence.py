"""Tables that only resemble means stop where their labels and numbers together show it, and clean tables do not."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import ata_verify as av

GAUSSIAN = {"family": "gaussian", "sd": 1}
LOG_ROLES = {"control_column": "arm", "value_column": "gain"}


@pytest.fixture
def load_text(tmp_path):
    def load(text, **keys):
        path = tmp_path / "table.csv"
        path.write_text(text, encoding="utf-8")
        return av.load(path, **(keys if "family" in keys else GAUSSIAN | keys))

    return load


def format_table(rows):
    return pd.DataFrame(rows).add_prefix("arm ").to_csv(index=False)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("model,A,B,epävarmuus\nx,0.5,0.4,0.02\ny,0.5,0.6,0.03\n", ["A", "B"]),
        ("model,old,new,uncertainty\nx,0.5,0.4,0.2\ny,0.5,0.6,0.1\n", ["old", "new"]),
        ("model,old,±,new\nx,0.5,0.04,0.2\ny,0.5,0.06,0.6\n", ["old", "new"]),
        ("model,old,new,Standardfehler\nx,0.5,0.4,0.02\ny,0.5,0.6,0.01\n", ["old", "new"]),
        ("model,old,old band,new,new band\nx,0.5,0.04,0.4,0.05\ny,0.5,0.04,0.6,0.03\n", ["old", "new"]),
        ("model,A,B,plausibility\nx,0.5,0.4,0.4\ny,0.5,0.6,0.3\nz,0.1,0.6,0.2\nw,0.1,0.7,0.1\n", ["A", "B"]),
        ("model,A,B,C,keskiarvo\nx,0.5,0.4,0.1,0.333\ny,0.5,0.6,0.9,0.667\n", ["A", "B", "C"]),
        ("model,A,B,hajonta\nx,0.5,0.1,0.283\ny,0.1,0.9,0.566\nz,0.5,0.6,0.071\n", ["A", "B"]),
        ("old,new,Teilnehmer\n0.5,0.4,40\n", ["old", "new"]),
        ("A,reach A,B,reach B\n0.5,200,0.4,180\n", ["A", "B"]),
        ("A,B,cohort\n5,4,1200\n", ["A", "B"]),
    ],
)
def test_unlisted_statistic_column_is_rejected(load_text, tmp_path, text, columns):
    with pytest.raises(av.InputError, match="statistic") as error:
        load_text(text)
    assert f"columns={columns}" in str(error.value)
    with pytest.raises(av.InputError, match="statistic"):
        av.Instance(pd.read_csv(tmp_path / "table.csv"), **GAUSSIAN)
    assert load_text(text, columns=columns).controls == tuple(columns)


@pytest.mark.parametrize(
    ("text", "parameters"),
    [
        ("model,A,B\nm1,0.5,0.4\nm2,0.5,0.6\nepävarmuus,0.02,0.03\n", ("m1", "m2")),
        ("model,A,B\npilot,0.5,0.4\nmargin of error,0.05,0.04\n", ("pilot",)),
        ("model,A,B\nx,0.5,0.4\nx band,0.05,0.04\ny,0.5,0.6\ny band,0.03,0.04\n", ("x", "y")),
        ("model,A,B\nm1,0.5,0.4\nm2,0.5,0.6\nMean,0.5,0.5\nspread,0,0.14\n", ("m1", "m2")),
        ("model,A,B\nm1,0.5,0.4\nm2,0.5,0.6\nTeilnehmer,200,180\n", ("m1", "m2")),
    ],
)
def test_unlisted_statistic_row_is_rejected(load_text, text, parameters):
    with pytest.raises(av.InputError, match="summary_rows="):
        load_text(text)
    assert load_text(text, summary_rows="skip").parameters == parameters
    assert len(load_text(text, summary_rows="keep").parameters) == text.count("\n") - 1


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("A,B\n1,500,900\n2,500,800\n", {}),
        ("A,B\n1,500,90\n1,500,80\n", {}),
        ("1,500,900\n1,500,800\n", {}),
        ("125,000,90\n125,500,80\n", {}),
        ("model,A,B\nm1,1,500,900\nm2,900,1,500\n", {}),
        ("model,A,B\nm1,1,500,1,200\nm2,1,500,2,100.5\n", {}),
        ("Revenue\n,A,B\nm1,1,500,90\nm2,1,500,80\n", {}),
        ("arm A,arm B\n0,5,0,4\n0,5,0,6\n", {}),
        ("model,A,B\nm1,1,500,900\nm2,1,500,800\n", {"columns": "A,B"}),
        ("A,B\n1,500,900\n1,500,800\n", {"samples": True}),
        ("arm,gain\nA,1,500\nB,2,100\n", LOG_ROLES),
    ],
)
def test_unquoted_comma_in_every_row_is_rejected(load_text, text, options):
    with pytest.raises(av.InputError, match=r"may be part of a number.*header="):
        load_text(text, **options)


def test_header_option_confirms_that_commas_separate(load_text):
    assert load_text("1,500,900\n1,500,800\n", header=False).get_means(1) == (1, 500, 800)
    assert load_text("A,B\n1,500,900\n2,500,800\n", header=True).get_means(1) == (500, 800)
    assert load_text('A,B\n"1,500",900\n"1,500",800\n', decimal="point").get_means(1) == (1500, 800)


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("model,A,B,placebo\nx,0.5,0.4,0.02\ny,0.5,0.6,0.03\n", (2, 3)),
        ("model,A,B,C\nx,0.5,0.4,0.02\ny,0.5,0.6,0.03\n", (2, 3)),
        ("model,red,green,blue\nx,0.5,0.4,0.02\ny,0.5,0.6,0.03\n", (2, 3)),
        ("model,butter,spread\nx,0.5,0.4\ny,0.5,0.6\n", (2, 2)),
        ("model,A high,A low,B high,B low\nx,0.9,0.1,0.8,0.1\ny,0.9,0.2,0.95,0.1\n", (2, 4)),
        ("model,A,B\nm1,0.5,0.4\nm2,0.5,0.6\nnull,0.01,0.01\n", (3, 2)),
        ("model,A,B\nnoise 1,0.5,0.4\nnoise 2,0.1,0.2\n", (2, 2)),
        ("A,B,C\n0.5,0.4,200\n", (1, 3)),
        ("0.5,0.4,200\n", (1, 3)),
        ("A,B,C\n1,500,900\n1,500,800\n", (2, 3)),
        ("100,500,900\n100,500,800\n", (2, 3)),
        ("5,100\n5,200\n", (2, 2)),
        ("A,B\nx,100,200\ny,100,300\n", (2, 2)),
        ("A,B\n1,100,200\n2,100,300\n3,100,400\n", (3, 2)),
        ("patient,A,B\nyoung,0.5,0.4\nold,0.5,0.6\n", (2, 2)),
    ],
)
def test_clean_table_needs_no_option(load_text, text, shape):
    assert load_text(text).law_index.shape == shape


@pytest.mark.parametrize(
    ("label", "name", "options"),
    [("", "sample {}", {}), ("", "2024-01-0{}", {}), ("patient", "P{}", {}), ("user_id", "4{}", {"columns": "A,B"})],
)
def test_rows_named_like_observations_are_rejected(load_text, tmp_path, label, name, options):
    text = f"{label},A,B\n" + "".join(f"{name.format(row)},{row}.5,0.{row**2}\n" for row in range(1, 6))
    with pytest.raises(av.InputError, match="samples=True"):
        load_text(text, **options)
    with pytest.raises(av.InputError, match="samples=True"):
        av.load(pd.read_csv(tmp_path / "table.csv", index_col=0), **options, **GAUSSIAN)
    assert load_text(text, samples=True, **options).get_means(0)[0] == 3.5
    assert len(load_text(text, samples=False, **options).parameters) == 5


@pytest.mark.parametrize(
    ("keys", "distribution", "arguments"),
    [
        ({"family": "gaussian", "sd": 2}, "normal", ([1, 0.8, 0.5], 2)),
        ({"family": "exponential"}, "exponential", ([1, 2, 3],)),
        ({"family": "poisson"}, "poisson", ([50, 52, 48],)),
    ],
)
def test_rows_with_the_noise_of_the_family_are_rejected(load_text, keys, distribution, arguments):
    rows = getattr(np.random.default_rng(0), distribution)(*arguments, size=(200, 3)).round(3)
    with pytest.raises(av.InputError, match=r"vary as much as.*samples=True"):
        load_text(format_table(rows), **keys)
    means = load_text(format_table(rows), samples=True, **keys).get_means(0)
    assert list(map(float, means)) == pytest.approx(rows.mean(axis=0))
    assert len(load_text(format_table(rows), samples=False, **keys).parameters) == 200


def test_grids_and_random_means_are_not_taken_for_samples(load_text):
    rng = np.random.default_rng(0)
    axis = np.linspace(0.1, 3.1, 11)
    tables = [
        (rng.normal(size=(200, 3)), GAUSSIAN),
        (rng.normal([1, 2, 3], 0.1, size=(200, 3)), GAUSSIAN),
        (rng.random((200, 3)), {"family": "gaussian", "sd": 0.3}),
        (rng.exponential(2, size=(200, 3)), {"family": "exponential"}),
        (rng.gamma(5, size=(200, 3)), {"family": "poisson"}),
        (np.array([[a, b, 0.7 * (a + b)] for a, b in product(axis, axis)]), GAUSSIAN),
    ]
    for rows, keys in tables:
        assert load_text(format_table(rows), **keys).law_index.shape == rows.shape


@pytest.mark.parametrize("row_count", [25, 60, 1000])
def test_pooled_means_are_not_observations(load_text, row_count):
    rng = np.random.default_rng(0)
    rows = rng.choice([0.25, 1.5, 1.875, 2, 2.125, 2.5, 3.75], (row_count, 4))
    assert len(load_text(format_table(rows)).parameters) == row_count
    with pytest.raises(av.InputError, match="Gaussian observations"):
        load_text(format_table(rng.normal(2, 1, (row_count, 4)).round(1)))
