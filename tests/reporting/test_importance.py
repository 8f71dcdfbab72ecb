from bench.reporting.importance import compute_importances
from bench.result_schema.details import TrialResult


def test_parameter_that_determines_the_score_has_the_highest_importance():
    trials = [
        TrialResult(
            number=number,
            state="complete",
            params={"irrelevant": number * 7 % 3, "rate": 1.4**-number},
            value=number,
        )
        for number in range(24)
    ]
    assert compute_importances(trials)["rate"] > 0.8
