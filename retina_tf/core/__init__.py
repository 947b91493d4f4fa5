"""What every other package stands on. Needs only numpy."""
