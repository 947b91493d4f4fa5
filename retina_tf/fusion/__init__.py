"""Several captures of one eye. The command's help reads this, so it imports nothing."""

REFERENCES = ("best", "first")
MOST_FRAMES = 32  # that are merged, by default
SURPLUS = "not among the best frames"  # a reason to leave one out
