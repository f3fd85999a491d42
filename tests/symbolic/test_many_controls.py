"""Programs that split into many blocks, where the sum of the rates is named and not repeated."""

from fractions import Fraction

import pytest
import sympy

from ata_verify.errors import InputError
from ata_verify.render.text.formula import format_formulas
from ata_verify.symbolic import formulas
from ata_verify.symbolic.output import results
from tests.symbolic.agreement import check_pieces, parse_pieces


def build_document(control_count, symbol="x"):
    means = [f"1 + {k}*{symbol}" for k in range(control_count)]
    return {"family": "poisson", "structure": "unstructured", "symbols": [symbol], "parameters": [means]}


@pytest.mark.parametrize("symbol", ["x", "R1"])
def test_alpha_with_a_named_total_equals_lai_robbins(symbol):
    document = build_document(9, symbol)
    (piece,) = formulas(document, set={symbol: 1})["t0"].pieces
    assert len(piece.named.totals) == 1
    rates = [1 / (mean * sympy.log(sympy.Rational(mean, 9)) - mean + 9) for mean in range(1, 9)]
    alpha = [float(value.subs(sympy.Symbol(symbol), 1)) for value in piece.alpha.values()]
    assert alpha == pytest.approx([float(rate / sum(rates)) for rate in rates])
    assert check_pieces(document, "t0", parse_pieces([piece.to_dict()]), {symbol: Fraction(1, 3)}) == 1


def test_text_grows_in_proportion_to_the_controls():
    short_text, long_text = (format_formulas(formulas(build_document(count), set={"x": 1})) for count in (10, 40))
    assert "α(u0) = 1/(I1*R1)" in short_text and "with R1 = " in short_text
    assert len(long_text) < 6 * len(short_text)


def test_json_past_its_limit_is_rejected(monkeypatch):
    monkeypatch.setattr(results, "MAX_JSON_ALPHA_LENGTH", 100)
    with pytest.raises(InputError, match="characters of JSON"):
        formulas(build_document(9), set={"x": 1}).to_dict()


def test_a_row_joins_the_blocks_of_its_controls():
    # The last alternative links the block of u1 and u2 with that of u3 and u4. The block of u5 stays separate.
    truth = [0, "-x", -1, -2, -1, -3]
    changes = [{1: 1, 2: -2}, {3: 1, 4: -3}, {5: 1}, {2: "1/10", 4: "-3/2"}]
    rows = [truth, *([change.get(u, mean) for u, mean in enumerate(truth)] for change in changes)]
    document = {"family": "gaussian", "variance": 1, "symbols": ["x"], "parameters": rows}
    pieces = parse_pieces(formulas(document, ["t0"], sweep=("x", "1/10", 4))["t0"].to_dict()["pieces"])
    assert all(check_pieces(document, "t0", pieces, {"x": Fraction(k, 2)}) for k in range(1, 9))
