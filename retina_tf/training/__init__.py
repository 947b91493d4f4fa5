"""Recipes, losses, the one loop, and a run's folder."""

OPTIMIZERS = ("soap", "adam", "sgd")
