"""Weights from other programs, and the precision that they were written with."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import pgdverify as pv

PATH = np.random.default_rng(0).normal(size=(30, 4))


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "w.csv").write_text(text)
        return pv.read_numbers(tmp_path / "w.csv")

    return read


@pytest.mark.parametrize(("dtype", "precision"), [("<f8", 2**-53), ("<f4", 2**-24), (">f4", 2**-24)])
def test_npy_keeps_its_precision(tmp_path, dtype, precision):
    np.save(tmp_path / "w.npy", PATH.astype(dtype))
    numbers = pv.read_numbers(tmp_path / "w.npy")
    assert numbers.values.dtype == np.dtype(dtype[1:])
    assert np.array_equal(numbers.values, PATH.astype(dtype))
    assert numbers.precision == precision


@pytest.mark.parametrize(
    ("spell", "precision"),
    [
        ("{:.5g}".format, 5e-5),
        ("{:.15g}".format, 5e-15),
        ("{:16.7e}".format, 5e-8 + 2**-24),
        ("{:.18e}".format, 2**-53),
        (str, 2**-53),
        (lambda w: str(np.float32(w)), 2**-24),
        (lambda w: f"{np.float32(w):.18e}", 2**-24),
        (lambda w: f"{np.float32(w):.15g}", 2**-24),
    ],
    ids=["csvwrite", "writematrix", "save -ascii", "savetxt", "shortest", "short32", "savetxt32", "15 of 32"],
)
@pytest.mark.parametrize("separator", [",", "\t", " "])
def test_precision_bounds_the_error_tightly(read, spell, precision, separator):
    numbers = read("".join(separator.join(map(spell, row)) + "\n" for row in PATH))
    assert precision <= numbers.precision < 2 * precision
    # A shortest float32 is rounded twice: to float32, and to the decimals that name it.
    assert (np.abs(numbers.values - PATH) <= 2 * numbers.precision * np.abs(PATH)).all()


@pytest.mark.parametrize("text", ["0.5,-1,2", "0.5\n-1\n2\n", "w\n0.5\n-1\n2\n", "# a b c\n0.5 -1 2\n"])
def test_a_lone_row_or_column_is_a_vector(read, text):
    assert read(text).values.tolist() == [0.5, -1, 2]


@pytest.mark.parametrize("names", [",0,1", "epoch,w1,w2"])
def test_step_numbers_are_left_out(read, names):
    assert read(f"{names}\n0,0.5,1.5\n1,2.5,3.5\n").values.tolist() == [[0.5, 1.5], [2.5, 3.5]]


def test_default_names_of_pandas_are_no_step(read):
    assert np.array_equal(read(pd.DataFrame(PATH).to_csv(index=False)).values, PATH)


@pytest.mark.parametrize(
    "row", ["tensor(0.5),tensor(0.2)", "[1.,2.]", "w1,w2\ntensor(1e-3),tensor(2e-3)", "t(0),t(0)", "***,***"]
)
def test_a_garbled_first_step_is_an_error(read, row):
    with pytest.raises(pv.InputError, match=r"row \d.* holds"):
        read(f"{row}\n0.51,0.21\n0.52,0.22\n")


def test_names_of_parameters_are_not_garbled(read):
    assert read("0.weight,fc1.0.bias\n0.5,0.25\n").values.tolist() == [0.5, 0.25]


def test_parquet_keeps_its_precision(tmp_path):
    pl.DataFrame(PATH.astype(np.float32)).write_parquet(tmp_path / "w.parquet")
    values, precision = pv.read_numbers(tmp_path / "w.parquet")
    assert np.array_equal(values, PATH.astype(np.float32))
    assert precision == 2**-24


def test_step_numbers_may_come_last(read):
    assert read("w1,w2,Step\n0.5,1.5,0\n2.5,3.5,1\n").values.tolist() == [[0.5, 1.5], [2.5, 3.5]]


def test_a_path_is_not_cut_short_where_pandas_wrote_nan(read):
    with pytest.raises(pv.InputError, match="row 3 has only empty cells"):
        read("w1,w2\n0.5,1\n,\n,\n")


@pytest.mark.parametrize("names", ["", "w1,w2\n"])
@pytest.mark.parametrize("lost_rows", [1, 300])
def test_a_diverged_path_is_kept(read, names, lost_rows):
    values = read(names + "0.5,1\nInf,-Inf\n" + "NaN,nan\n" * lost_rows).values
    np.testing.assert_array_equal(values, [[0.5, 1], [np.inf, -np.inf]] + [[np.nan] * 2] * lost_rows)


@pytest.mark.parametrize("cell", ["", "NA", "oops"])
def test_every_cell_must_be_a_number(read, cell):
    with pytest.raises(pv.InputError, match="row 2, column 2 holds"):
        read(f"1,2,3\n4,{cell},6\n7,8,9\n")
