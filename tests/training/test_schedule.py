import pytest

from bench.training.schedule import compute_learning_rate
from models.settings import Recipe


@pytest.mark.parametrize(
    ("recipe_fields", "progress", "validation_curve", "expected"),
    [
        ({"schedule": "one_cycle"}, 0, [], 1 / 25),
        ({"schedule": "one_cycle"}, 0.3, [], 1),
        ({"schedule": "one_cycle"}, 0.65, [], 0.5),
        ({"schedule": "exponential", "decay_after": 1}, 0, [3, 2, 1], 0.25),
        ({"schedule": "plateau", "decay_after": 1}, 0, [3, 4, 2, 4], 1),
        ({"schedule": "plateau", "decay_after": 1}, 0, [3, 4, 4, 4], 0.5),
    ],
)
def test_learning_rate_follows_schedule(recipe_fields, progress, validation_curve, expected):
    recipe = Recipe(learning_rate=1, **recipe_fields)
    assert compute_learning_rate(recipe, progress, validation_curve) == pytest.approx(expected)
