"""Loading TOML, JSON, .npy files, arrays and DataFrames."""

import json
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import ata_verify as av

BERNOULLI_PREAMBLE = 'family = "bernoulli"\ncontrols = ["a", "b"]\n[parameters]\n'
CATEGORICAL_PREAMBLE = 'family = "categorical"\n[parameters]\n'
ROWS = [[0.5, 0.4], [0.5, 0.6], [0.25, 0.1]]
EXPECTED_INSTANCE = av.Instance(ROWS, family="bernoulli")


@pytest.fixture
def load_text(tmp_path):
    def load(text, name="instance.toml", **keys):
        path = tmp_path / name
        path.write_text(text, encoding="utf-8")
        return av.load(path, **keys)

    return load


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CATEGORICAL_PREAMBLE + "x = [[0.333, 0.333, 0.333]]", "'x', control 'u0'.* sum to 0.999.*\"1/3\", \"1/3\""),
        (CATEGORICAL_PREAMBLE + 'x = [["1/2", "50000000000000000001/100000000000000000000"]]', "not 1"),
        (
            CATEGORICAL_PREAMBLE + "x = [[0.5, 0.5], [1.25, -0.25]]",
            "'x', control 'u1'.*-0.25 is negative; use 0 or more",
        ),
        (
            CATEGORICAL_PREAMBLE + "x = [[0.5, 0.5], [1]]",
            "'x', control 'u1': 1 probabilities where the first entry has 2",
        ),
        (CATEGORICAL_PREAMBLE + "x = [0.5, 0.5]", 'family = "bernoulli"'),
        (BERNOULLI_PREAMBLE + "x = [0.5, -0.1]", "'x', control 'b'.*between 0 and 1, but this is -0.1"),
        (BERNOULLI_PREAMBLE + "x = [0.5, 0.4]\ny = [0.5]", "'y': 1 entries for 2 controls; give every row"),
        (BERNOULLI_PREAMBLE + "x = [0.5, nan]", "'x', control 'b': 'nan' is not a finite number; write"),
        (BERNOULLI_PREAMBLE + "x = [0.5, true]", "'x', control 'b': True is not a number"),
        (BERNOULLI_PREAMBLE + 'x = [0.5, ""]', "'x', control 'b': '' is a missing value"),
        (BERNOULLI_PREAMBLE + 'x = [0.5, "0,4"]', "decimal comma; write 0.4"),
        (BERNOULLI_PREAMBLE + 'x = [0.5, "1/0"]', "'1/0' divides by zero"),
        (BERNOULLI_PREAMBLE + "x = [0.5, , 0.4]", "line 4.*missing between two commas"),
        (BERNOULLI_PREAMBLE + "x = [0.5, 1/3]", "line 4.*put a fraction in quotes"),
        (BERNOULLI_PREAMBLE + "x = [[0.5, 0.5], [0.5, 0.5]]", 'need family = "categorical"'),
        (BERNOULLI_PREAMBLE + "x = [0.5, 0.4]\nx = [0.5, 0.6]", "line 5.*repeated"),
        (BERNOULLI_PREAMBLE + "x = [0.5, 0.4]\nrewards = [1, 0]", "move that line above"),
        (BERNOULLI_PREAMBLE.replace('"b"', '"a"') + "x = [0.5, 0.4]", "controls: the name 'a' is used 2 times"),
        (
            BERNOULLI_PREAMBLE.replace("controls", "contorls") + "x = [0.5, 0.4]",
            "'contorls' is unknown; did you mean 'controls'",
        ),
        (BERNOULLI_PREAMBLE.replace("bernoulli", "gaussian") + "x = [0.5, 0.4]", "needs variance or sd"),
        (BERNOULLI_PREAMBLE, "no parameters"),
        (BERNOULLI_PREAMBLE + "x = [0.5, 1e999999999]", "'x', control 'b'.*past the limit of 400 digits"),
        (BERNOULLI_PREAMBLE + "x = [0.5, 1e-999999999]", "past the limit of 400 digits"),
        (BERNOULLI_PREAMBLE + "x = [0.5, 1e99999999999999999999]", "past the limit of 400 digits"),
        pytest.param(BERNOULLI_PREAMBLE + f"x = [0.5, 0.{'1' * 100_000}]", "past the limit", id="long decimal"),
        pytest.param(BERNOULLI_PREAMBLE + f"x = [0.5, {'1' * 100_000}]", "too long", id="long integer"),
        pytest.param(BERNOULLI_PREAMBLE + f"x = {'[' * 50_000}{']' * 50_000}", "nested too deeply", id="deep"),
    ],
)
def test_invalid_toml_error_names_location_value_and_remedy(load_text, text, message):
    with pytest.raises(av.InputError, match="instance.toml: .*" + message):
        load_text(text + "\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"family": "bernoulli", "parameters": {"x": [0.5], "x": [0.4]}}', "'x' is repeated"),
        ('{"family": "bernoulli", "parameters": [[0.5, null]]}', "'t0', control 'u1': the value is missing"),
        ('{"family": "bernoulli", "parameters": [[0.5, NaN]]}', "'t0', control 'u1': 'NaN' is not a finite"),
        ('{"family": "bernoulli", "parameters": [[0.5,]]}', "no comma before a closing bracket"),
        ("[[0.5, 0.4]]", "add family="),
        ("3", "expected a list of rows"),
    ],
)
def test_invalid_json_is_rejected(load_text, text, message):
    with pytest.raises(av.InputError, match=message):
        load_text(text, "instance.json")


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((1_000_001, 1), "1,000,001 parameters are past the limit"),
        ((1, 10_001), "10,001 controls are past the limit"),
        ((1, 1, 10_001), "10,001 states are past the limit"),
        ((100_000, 1000), "100,000,000 numbers are past the limit"),
    ],
)
def test_limits_are_checked_before_any_entry_is_read(shape, message):
    with pytest.raises(av.InputError, match=message):
        av.Instance(np.broadcast_to(np.nan, shape), family="categorical" if len(shape) == 3 else "bernoulli")


@pytest.mark.parametrize("shape", [(100_000, 2), (2, 1000), (2, 2, 1000)])
def test_realistic_sizes_are_accepted(shape):
    instance = av.Instance(np.full(shape, 0.001), family="categorical" if len(shape) == 3 else "bernoulli")
    assert instance.law_index.shape == shape[:2]


@pytest.mark.parametrize(
    "row", ['t{k} = [0.{k}, "1/97"]  # row', '"t{k}" = [\n  0.{k},\n  "1/97",\n]', "t{k} = [+0.{k}, '1/97']"]
)
@pytest.mark.parametrize("line_ending", ["\n", "\r\n"])
def test_large_toml_fast_path_matches_tomllib(load_text, row, line_ending):
    text = BERNOULLI_PREAMBLE + "".join(row.format(k=k) + "\n" for k in range(2000)) + "[rewards]\nb = [0, 2]\n"
    rows = [[f"0.{k}", "1/97"] for k in range(2000)]
    expected = av.Instance(rows, family="bernoulli", controls=["a", "b"], rewards={"b": [0, 2]})
    assert load_text(text.replace("\n", line_ending)) == expected
    with pytest.raises(av.InputError, match=r"t7\"? = \[.*repeated|repeated"):
        load_text(text.replace("t8 =", "t7 =").replace('"t8"', '"t7"'))


def test_json_tensor_is_loaded_and_transposed(load_text):
    tensor = [[[0.5, 0.5], [0.25, 0.75]], [[0.5, 0.5], [1, 0]], [[0, 1], [1, 0]]]
    assert load_text(json.dumps(tensor), "p.json", family="categorical").get_law(1, 1) == (1, 0)
    assert load_text(json.dumps(tensor), "p.json", family="categorical", transpose=True).get_law(0, 2) == (0, 1)


@pytest.mark.parametrize("dtype", ["<f8", ">f8", "<f4", ">f4", "<f2"])
def test_npy_is_loaded_in_every_float_dtype(tmp_path, dtype):
    np.save(path := tmp_path / "means.npy", np.array(ROWS, dtype=dtype).T)
    assert av.load(path, family="bernoulli", transpose=True) == EXPECTED_INSTANCE


def test_npy_is_never_unpickled(tmp_path):
    class PicklePayload:
        def __reduce__(self):
            return open, (str(tmp_path / "side_effect"), "w")

    np.save(path := tmp_path / "means.npy", np.array([[PicklePayload()]]))
    with pytest.raises(av.InputError, match="pickled"):
        av.load(path, family="bernoulli")
    assert not (tmp_path / "side_effect").exists()


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda data: data[:-8], "truncated"),
        (lambda data: b"0.5,0.4", "not a .npy file"),
        (lambda data: data.replace(b"(3, 2), }" + b" " * 12, b"(3000000, 2000000), }"), "past the limit"),
    ],
)
def test_corrupt_npy_is_rejected(tmp_path, corrupt, message):
    np.save(path := tmp_path / "means.npy", np.array(ROWS))
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(av.InputError, match=message):
        av.load(path, family="bernoulli")


def test_arrays_of_every_dtype_are_converted():
    assert av.Instance(np.array(ROWS).astype(str), family="bernoulli") == EXPECTED_INSTANCE
    assert av.Instance(np.array(ROWS, dtype=object), family="bernoulli") == EXPECTED_INSTANCE
    assert av.Instance([np.float32(ROWS[0]), (Fraction(1, 2), "0.6"), ROWS[2]], family="bernoulli") == EXPECTED_INSTANCE
    assert av.Instance(np.array([[2**60, 2**60 + 1]]), family="poisson").get_gaps(0) == (1, 0)
    with pytest.raises(av.InputError, match="'t1', control 'u1': the value is missing"):
        av.Instance(np.ma.masked_equal(ROWS, 0.6), family="bernoulli")


def test_dataframe_labels_become_names():
    frame = pd.DataFrame(ROWS, index=["x", "y", "z"], columns=["a", "b"])
    named = av.Instance(dict(zip("xyz", ROWS, strict=True)), controls=["a", "b"], family="bernoulli")
    for form in (
        frame,
        frame.reset_index(),
        frame.rename_axis("case").reset_index().reset_index(),
        frame.astype({"b": "float32"}),
    ):
        assert av.Instance(form, family="bernoulli") == named
    assert av.Instance(pd.DataFrame(ROWS), family="bernoulli") == EXPECTED_INSTANCE
    assert av.Instance(pd.DataFrame(ROWS).reset_index(), family="bernoulli") == EXPECTED_INSTANCE
    with pytest.raises(av.InputError, match="set_index"):
        av.Instance(frame.set_axis([1, 2, 3]).rename_axis("run").reset_index(), family="poisson")
    with pytest.raises(av.InputError, match="'y', control 'b'"):
        av.Instance(frame.replace(0.6, np.nan), family="bernoulli")


def test_small_file_imports_no_heavy_library(examples):
    code = (
        f"import sys, ata_verify.cli.instance_arguments, ata_verify as av; av.load({str(examples / 'probe.toml')!r});"
        "print(sorted({'pandas', 'scipy', 'sympy', 'networkx', 'matplotlib', "
        "'ata_verify.io.tables', 'ata_verify.conversion.tables.labels'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
