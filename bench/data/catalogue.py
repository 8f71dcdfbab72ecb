"""The catalogue of public datasets: URLs, checksums, shapes and protocol splits."""

from typing import NamedTuple

_ETT_BASE_URL = (
    "https://raw.githubusercontent.com/zhouhaoyi/ETDataset/"
    "1d16c8f4f943005d613b5bc962e9eeb06058cf07/ETT-small"
)
_HUB_BASE_URL = (
    "https://huggingface.co/datasets/thuml/Time-Series-Library/resolve/"
    "2b66e59ee19dac8f6f19fb5d4997f289fdfea357"
)
_MATLAB_BASE_URL = (
    "https://raw.githubusercontent.com/Qunal/MatlabML/55cc573ece397d4ca0623f6da24caffc6833c433/Load"
)


class CatalogueEntry(NamedTuple):
    """The source, shape and evaluation settings of one public dataset."""

    url: str
    sha256: str
    rows: int
    channels: int
    frequency: str
    credit: str
    split_fractions: tuple[float, float] = (0.7, 0.2)  # training and test
    rows_per_month: int = 0  # if nonzero, the split is 12, 4 and 4 months instead
    lookback: int | None = None  # `lookback` and `horizons` override a built-in suite's defaults
    horizons: tuple[int, ...] = ()

    @property
    def file_name(self) -> str:
        return self.url.rpartition("/")[2]


def _make_ett_entry(name: str, rows_per_hour: int, sha256: str) -> CatalogueEntry:
    return CatalogueEntry(
        url=f"{_ETT_BASE_URL}/{name}.csv",
        sha256=sha256,
        rows=17_420 * rows_per_hour,
        channels=7,
        frequency={1: "h", 4: "15min"}[rows_per_hour],
        credit="Zhou et al., 2021 (CC BY-ND 4.0)",
        rows_per_month=720 * rows_per_hour,
    )


CATALOGUE: dict[str, CatalogueEntry] = {
    "ETTh1": _make_ett_entry(
        "ETTh1", 1, "f18de3ad269cef59bb07b5438d79bb3042d3be49bdeecf01c1cd6d29695ee066"
    ),
    "ETTh2": _make_ett_entry(
        "ETTh2", 1, "a3dc2c597b9218c7ce1cd55eb77b283fd459a1d09d753063f944967dd6b9218b"
    ),
    "ETTm1": _make_ett_entry(
        "ETTm1", 4, "6ce1759b1a18e3328421d5d75fadcb316c449fcd7cec32820c8dafda71986c9e"
    ),
    "ETTm2": _make_ett_entry(
        "ETTm2", 4, "db973ca252c6410a30d0469b13d696cf919648d0f3fd588c60f03fdbdbadd1fd"
    ),
    "weather": CatalogueEntry(
        f"{_HUB_BASE_URL}/weather/weather.csv",
        "34ee981d07313e51da2a50bb600072c8ae4a69cb4b0651f4cb93a069d7a2ba63",
        52_696, 21, "10min", "Max Planck Institute for Biogeochemistry, Jena",
    ),
    "electricity": CatalogueEntry(
        f"{_HUB_BASE_URL}/electricity/electricity.csv",
        "7e45845d54c5219bad0ae6bc1b5316cf8ff9cead5d33fa998a5a51c2e4a497ad",
        26_304, 321, "h", "UCI Machine Learning Repository",
    ),
    "traffic": CatalogueEntry(
        f"{_HUB_BASE_URL}/traffic/traffic.csv",
        "cb06463d56fa17d87f47027cd9389ceae82a69eddee51cdb61480e120dab0b16",
        17_544, 862, "h", "Caltrans PeMS",
    ),
    "australia": CatalogueEntry(
        f"{_MATLAB_BASE_URL}/ausdata.mat",
        "a377ae305c6cd122b9cda4eb177b2dd198b26b57fdc1928175d12b95e0169e7f",
        87_648, 6, "30min", "AEMO and the Bureau of Meteorology, via MathWorks",
        split_fractions=(0.6, 0.2),
    ),
    "exchange": CatalogueEntry(
        f"{_HUB_BASE_URL}/exchange_rate/exchange_rate.csv",
        "48b4d9d3d508f5104162e85b9a6042e3557fde11aa9f2944eba8c0d0efc89842",
        7_588, 8, "D", "Lai et al., 2018",
    ),
    "illness": CatalogueEntry(
        f"{_HUB_BASE_URL}/illness/national_illness.csv",
        "93601f64d2566dc796ca4305adad8b8560c2db1a1ff04543c3bd813a7263570a",
        966, 7, "W-TUE", "US Centers for Disease Control and Prevention",
        lookback=36, horizons=(24, 36, 48, 60),
    ),
}  # fmt: skip

# (row count, channel count) of each hourly synthetic dataset.
SYNTHETIC_SHAPES: dict[str, tuple[int, int]] = {
    "generated": (4_800, 3),
    "generated_electricity": (CATALOGUE["electricity"].rows, CATALOGUE["electricity"].channels),
    "generated_traffic": (CATALOGUE["traffic"].rows, CATALOGUE["traffic"].channels),
}
