"""Layers shared by the models. The shape symbols are defined in `models.batch`."""
