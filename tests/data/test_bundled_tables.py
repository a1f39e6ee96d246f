"""The example tables are what their credits and their generator say."""

import runpy
from pathlib import Path

import pandas as pd
import pytest

from bayeszoo.data.bundled import bundled, bundled_names, credit
from bayeszoo.data.errors import InputError

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts/simulate_tables.py"))
SIMULATIONS, csv_text = SCRIPT["SIMULATIONS"], SCRIPT["csv_text"]


@pytest.mark.parametrize("name", SIMULATIONS)
def test_a_simulated_table_matches_its_generator(name):
    assert bundled(name).read_text(encoding="utf-8") == csv_text(name)


@pytest.mark.parametrize("name", bundled_names())
def test_a_table_is_simulated_or_credited(name):
    assert credit(name).startswith("Simulated") == (name in SIMULATIONS)


@pytest.mark.parametrize(
    ("name", "header", "rows"),
    [
        ("sinusoid", "x,t", 10),
        ("faithful", "eruptions,waiting", 272),
        ("penguins", "species,island,bill_length_mm,bill_depth_mm,flipper_length_mm,body_mass_g,sex", 344),
        ("michelson", "speed", 100),
        ("stackloss", "air_flow,water_temp,acid_conc,stack_loss", 21),
        ("cars", "speed,dist", 50),
        ("nile", "year,volume", 100),
        ("discoveries", "year,count", 100),
    ],
)
def test_columns_and_rows(name, header, rows):
    frame = pd.read_csv(bundled(name))
    assert (",".join(frame.columns), len(frame)) == (header, rows)


def test_a_mistyped_name_gets_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'faithful'"):
        bundled("faithfull")
    with pytest.raises(InputError, match=r"'carton'\. Choose from"):  # as like 'cars' as chance makes it
        bundled("carton")
