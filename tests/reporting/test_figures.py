import pytest

from bench.plotting import forecasts
from bench.plotting.style import add_legend, create_subplots
from bench.reporting.figures.costs import find_pareto_front
from bench.result_schema.details import ExampleForecast, QuantileBand, RollingForecast


def test_legend_keeps_a_label_with_a_leading_underscore():
    figure, (axes,) = create_subplots(1, 1, 1)
    add_legend(figure, {"_private": axes.plot([1])[0]})
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["_private"]


def test_pareto_front_keeps_ties_and_omits_dominated_points():
    front = {"lowest_cost": (0, 9), "tie_a": (2, 3), "tie_b": (2, 3), "lowest_error": (9, 1)}
    dominated = {"higher_cost": (5, 3), "higher_error": (2, 4)}
    assert find_pareto_front(dominated | front) == list(front)


@pytest.mark.parametrize(
    ("past", "truth"), [([], [None, None]), ([1.0], [None, 2.0]), ([None, 1.0], [2.0, 3.0])]
)
def test_example_figures_accept_integer_time_short_history_and_missing_values(past, truth):
    band = QuantileBand(median=[1.0, 2.0], q05=[0.0, 1.0], q95=[2.0, 3.0])
    columns = {"column": "y", "start": "17", "frequency": "", "truth": truth}
    example = ExampleForecast(**columns, past=past, forecast=band, components={"trend": band})
    rolling = RollingForecast(**columns, period=1, forecast=band.median)
    for png in (
        forecasts.plot_example_forecasts({"a": example}),
        forecasts.plot_components(example),
        forecasts.plot_rolling_forecast(rolling),
    ):
        assert png.startswith(b"\x89PNG")


def test_example_figure_marks_an_observation_between_missing_values():
    example = ExampleForecast(
        column="y", start="0", frequency="", past=[1.0, 2.0], truth=[None, 5.0, None],
        forecast=QuantileBand(median=[2.0] * 3),
    )  # fmt: skip
    (axes,) = forecasts.plot_example_forecasts.__wrapped__({"a": example}).axes
    (markers,) = (line for line in axes.lines if line.get_marker() == ".")
    assert markers.get_xydata().tolist() == [[2, 5]]
