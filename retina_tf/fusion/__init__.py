"""Several captures of one eye."""
