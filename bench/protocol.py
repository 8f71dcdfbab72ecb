"""Constants of the evaluation protocol, which docs/protocol.md defines."""

from models.settings import DEFAULT_QUANTILE_LEVELS

# Increment on any change to the splits, the windows or the metric definitions.
VERSION = 1

DEFAULT_LOOKBACK = 96
SAMPLE_COUNT = 100  # sample paths per probabilistic forecast
QUANTILE_LEVELS = DEFAULT_QUANTILE_LEVELS
