import numpy as np
import pandas as pd
import pytest

from bench.data.files.options import ReadOptions
from bench.data.files.reader import read_dataset
from bench.errors import UserError
from tests.data.files.helpers import (
    CSV_HEADER,
    CSV_ROWS,
    WIDE_CSV,
    assert_matches_wide_frame,
    make_wide_frame,
    read_text,
)


def make_formatted_csv(format_number, **csv_options):
    frame = make_wide_frame()
    return frame.assign(load=frame["load"].map(format_number)).to_csv(index=False, **csv_options)


def format_european_number(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


CSV_VARIANTS = {
    "default": WIDE_CSV,
    "tabs": make_wide_frame().to_csv(index=False, sep="\t"),
    "pipes": make_wide_frame().to_csv(index=False, sep="|"),
    "decimal commas": make_wide_frame().to_csv(index=False, sep=";", decimal=","),
    "all quoted": "\ufeff" + make_wide_frame().to_csv(index=False, sep=";", decimal=",", quoting=1),
    "thousands commas": make_formatted_csv("{:,.2f}".format),
    "thousands points": make_formatted_csv(format_european_number, sep=";", decimal=","),
    "thousands spaces": make_formatted_csv(
        lambda number: format_european_number(number).replace(".", "\xa0"), sep=";", decimal=","
    ),
    "currency": make_formatted_csv("${:,.2f}".format),
    "units": make_formatted_csv("{} kWh".format),
    "title": "Meter 7\nExported,2024-03-01\n\n" + WIDE_CSV,
    "units row": CSV_HEADER + ",kW,°C\n" + "".join(CSV_ROWS),
    "group row": ",Site,Site\n" + WIDE_CSV,
    "empty rows": CSV_HEADER + "\n".join(CSV_ROWS) + ",,\n,,\n",
    "empty columns": WIDE_CSV.replace("\n", ",,\n"),
    "footer": WIDE_CSV + "Total,999,1\nSource: the meter\n",
    "crlf": WIDE_CSV.replace("\n", "\r\n"),
    "spaces": WIDE_CSV.replace(",", " , "),
    "row numbers": make_wide_frame().to_csv(),
    "shuffled": make_wide_frame().sample(frac=1, random_state=0).to_csv(index=False),
    "repeated row": WIDE_CSV + CSV_ROWS[5],
    "repeated header": "".join([CSV_HEADER, *CSV_ROWS[:50], CSV_HEADER, *CSV_ROWS[50:]]),
}


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_csv_variants_produce_the_same_dataset(tmp_path, variant):
    assert_matches_wide_frame(read_text(tmp_path, CSV_VARIANTS[variant]).dataset)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2024-01-10 05:00:00,about 5,1\n", r"Row 9 of column 'load' contains 'about 5'"),
        ("2024-01-10 05:00:00,1,235.25,1\n", r"Row 9 has more fields"),
        ('2024-01-10 05:00:00,"12,5",1\n', r"Row 9 of column 'load' contains '12,5'"),
        ("2024-13-45 05:00:00,5,1\n", r"Row 9: '2024-13-45"),
        (",5,1\n", r"Row 9: ''"),
        ("2024-01-10 04:00:00,5,1\n", r"Rows 6 and 9 .*--duplicates"),
        ("2024-01-10 05:30:00,5,1\n", r"Row 9 .*between two steps.*\(1 such row .*--frequency"),
        ("2042-01-10 05:00:00,5,1\n", r"row 9 \(2042.*mistyped"),
        ("9024-01-10 05:00:00,5,1\n", r"row 9 \(9024.*mistyped"),
        ("0024-01-10 05:00:00,5,1\n", r"[Rr]ow 9"),
    ],
)
def test_invalid_row_error_includes_line_number(tmp_path, row, message):
    with pytest.raises(UserError, match=message):
        read_text(tmp_path, "".join([CSV_HEADER, *CSV_ROWS[:5], "\n", "\n", row, *CSV_ROWS[6:]]))


def test_notes_list_ignored_and_modified_data(tmp_path):
    frame = make_wide_frame().assign(status="ok", spare=np.nan)
    frame.loc[3, "load"] = -9999
    text = pd.concat([frame, frame[:1]]).to_csv(index=False) + "Total,1,2\nSource: the meter\n"
    assert read_text(tmp_path, text).notes == [
        "Time: time",
        "Ignored rows without a timestamp: 123 and 124",
        "Ignored non-numeric columns: status",
        "Treated -9999 as missing (1 value in load); --not-missing -9999 keeps it",
        "Merged 1 row with a duplicate time step",
        "Ignored empty series: spare",
        "Frequency: h; seasonal period: 24",
        "2 series of up to 120 steps, ending 2024-01-14 23:00: load and température",
        "Missing and masked: 1 value (0.4%)",
    ]


@pytest.mark.parametrize(
    ("file_name", "shape", "frequency", "first_value"),
    [
        ("air_quality_semicolon.csv", (9357, 13), "h", 2.6),
        ("australia.csv", (87_648, 6), "30min", 23.9),
        ("google_trends_title_row.csv", (168, 3), "MS", 100),
        ("long_m5_sales.csv", (1969, 8), "D", 3),
        ("long_prices_exog.csv", (4 * 1680, 1), "h", 70),
        ("migration_quarterly.xlsx", (170, 9), "QS-MAR", 9281),
        ("montreal_bikes_latin1.csv", (310, 7), "D", 35),
        ("retail_monthly.csv", (293, 1), "MS", 146_376),
        ("smard_prices_dst.csv", (7320, 16), "h", 0.1),
        ("stock_trading_days.csv", (778, 8), "B", 10),
    ],
)
def test_real_files_are_read_without_options(
    data_directory, file_name, shape, frequency, first_value
):
    if not (path := data_directory / "wild" / file_name).exists():
        pytest.skip(f"BENCH_DATA_DIR has no wild/{file_name}")
    dataset = read_dataset(path, ReadOptions()).dataset
    assert (dataset.values.shape, dataset.frequency) == (shape, frequency)
    assert dataset.values[0, 0] == first_value
    # -200 is a sentinel in the air quality file, but a valid price in the SMARD file.
    assert (dataset.values == -200).any() == file_name.startswith("smard")
