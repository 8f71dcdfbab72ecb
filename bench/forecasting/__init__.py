"""From a user's table to a calibrated forecast of the steps after it."""
