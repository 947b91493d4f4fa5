"""What every other package stands on. Needs only numpy, and filelock to write files."""
