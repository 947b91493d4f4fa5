"""Recipes, losses, the one loop, and a run's folder."""
