"""Tables that can be pasted into the docs."""

from collections.abc import Iterable


def print_table(rows: Iterable[list[str]]) -> None:
    """In Markdown, each row as soon as it is known."""
    for number, row in enumerate(rows):
        print("| " + " | ".join(row) + " |", flush=True)
        if number == 0:
            print("|---" * len(row) + "|")
    print()
