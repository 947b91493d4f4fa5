"""The error that the user can mend."""


class InputError(ValueError):
    """A file or setting cannot be used. The message is one line: what, then why."""
