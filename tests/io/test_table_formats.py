"""Workbooks, Parquet, NumPy archives, pandas' JSON layouts and encodings."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import ata_verify as av

BERNOULLI = {"family": "bernoulli"}
ROWS = [[0.5, 0.4, 0.1], [0.5, 0.6, 0.3]]
FRAME = pd.DataFrame(ROWS, ["calm", "storm"], ["A", "B", "C"])
EXPECTED = av.Instance({"calm": ROWS[0], "storm": ROWS[1]}, controls=["A", "B", "C"], **BERNOULLI)


def test_sheet_with_merged_title_margins_and_percent_formats(tmp_path):
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    for row in (["Pilot study, 2024"], [], ["model", "A", "B", "C"], ["calm", *ROWS[0]], ["storm", *ROWS[1]]):
        sheet.append([None, *row])
    sheet.merge_cells("B1:E1")
    sheet["C4"].number_format = "0%"
    workbook.create_sheet("empty")
    workbook.save(path := tmp_path / "means.xlsx")
    assert av.load(path, **BERNOULLI) == EXPECTED

    workbook.create_sheet("notes").append(["Collected in May"])
    workbook.save(path)
    with pytest.raises(av.InputError, match=r"2 sheets \('Sheet', 'notes'\); choose one with sheet="):
        av.load(path, **BERNOULLI)
    with pytest.raises(av.InputError, match="did you mean 'notes'"):
        av.load(path, sheet="note", **BERNOULLI)
    assert av.load(path, sheet="Sheet", **BERNOULLI) == EXPECTED

    sheet["D5"] = "=D4+0.2"  # openpyxl saves no value with a formula.
    workbook.save(path)
    with pytest.raises(av.InputError, match=r"line 5, column 'B'.*missing"):
        av.load(path, sheet="Sheet", **BERNOULLI)


def test_merged_index_cells_apply_to_each_row(tmp_path):
    FRAME.stack().rename_axis(["model", "arm"]).to_frame("mean").to_excel(path := tmp_path / "long.xlsx")
    assert av.load(path, parameter_column="model", control_column="arm", value_column="mean", **BERNOULLI) == EXPECTED


@pytest.mark.parametrize("suffix", ["xls", "xlsb", "ods"])
def test_other_workbook_formats(suffix):
    """The samples were written by xlwt, pyxlsbwriter and odfpy. The log's rows are A 1, B 0, A 0 and A TRUE."""
    path = Path(__file__).with_name("workbooks") / f"trial.{suffix}"
    assert av.load(path, sheet="means", **BERNOULLI) == EXPECTED
    log = av.load(path, sheet="log", control_column="arm", value_column="click", **BERNOULLI)
    assert log.to_dict()["parameters"] == {"t0": ["2/3", "0"]}
    with pytest.raises(av.InputError, match="2 sheets"):
        av.load(path, **BERNOULLI)


def test_parquet_keeps_the_index_and_float32(tmp_path):
    (FRAME.astype("float32") + np.float32(0.25) - np.float32(0.25)).to_parquet(path := tmp_path / "means.parquet")
    assert av.load(path, **BERNOULLI) == EXPECTED


@pytest.mark.parametrize("orient", ["split", "table", "records", "columns", "index"])
def test_pandas_json_layouts(tmp_path, orient):
    FRAME.reset_index(names="model").to_json(path := tmp_path / "means.json", orient=orient)
    assert av.load(path, **BERNOULLI) == EXPECTED


@pytest.mark.parametrize(("orient", "transpose"), [("columns", False), ("index", True)])
def test_nested_json_with_two_sets_of_names_is_ambiguous(tmp_path, orient, transpose):
    FRAME.to_json(path := tmp_path / "means.json", orient=orient)
    with pytest.raises(av.InputError, match="outer keys"):
        av.load(path, **BERNOULLI)
    assert av.load(path, transpose=transpose, **BERNOULLI) == EXPECTED


def test_npz_gives_means_and_keys(tmp_path):
    path = tmp_path / "means.npz"
    np.savez_compressed(path, means=ROWS, controls=["A", "B", "C"], family="gaussian", sd=2)
    assert av.load(path) == av.Instance(ROWS, controls=["A", "B", "C"], family="gaussian", variance=4)
    np.savez(path, means=ROWS, counts=np.ones((2, 3)))
    with pytest.raises(av.InputError, match=r"several arrays.*sheet="):
        av.load(path, **BERNOULLI)
    assert av.load(path, sheet="means", **BERNOULLI) == av.Instance(ROWS, **BERNOULLI)


@pytest.mark.parametrize("name", ["means", "controls"])
def test_npz_is_never_unpickled(tmp_path, name):
    np.savez(path := tmp_path / "means.npz", **{name: np.array([[{}]], dtype=object)})
    with pytest.raises(av.InputError, match="pickled"):
        av.load(path, **BERNOULLI)


def test_array_of_observations_needs_samples(tmp_path):
    np.save(path := tmp_path / "pulls.npy", np.array([[1, 0], [1, 0], [0, 1], [1, 0]], dtype=bool))
    with pytest.raises(av.InputError, match="samples=True"):
        av.load(path, **BERNOULLI)
    assert av.load(path, samples=True, **BERNOULLI) == av.Instance(
        [[0.75, 0.25]], structure="unstructured", **BERNOULLI
    )


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods", "parquet", "npz"])
@pytest.mark.parametrize("content", [b"", b"0.5,0.4\n", b"PK\x03\x04 truncated"])
def test_corrupt_file_is_rejected(tmp_path, suffix, content):
    (path := tmp_path / f"means.{suffix}").write_bytes(content)
    with pytest.raises(av.InputError, match="not a readable"):
        av.load(path, **BERNOULLI)


@pytest.mark.parametrize("options", [{}, {"samples": True}])
def test_declared_encoding_is_used(tmp_path, options):
    (path := tmp_path / "means.csv").write_bytes("新薬,偽薬\n0.5,0.4\n".encode("shift_jis"))
    assert av.load(path, encoding="shift_jis", **options, **BERNOULLI).controls == ("新薬", "偽薬")
    with pytest.raises(av.InputError, match="encoding="):
        av.load(path, encoding="utf-8", **options, **BERNOULLI)
