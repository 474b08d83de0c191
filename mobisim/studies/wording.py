"""Phrases that the terminal, studies and reports share."""

from collections.abc import Mapping

SEES_FUTURE = "sees the future: it is a yardstick, and could not be run in earnest."


def counted(count: int, noun: str) -> str:
    """Return a number with its noun."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def tally(counts: Mapping[str, int]) -> str:
    """List counts by reason, as in ``3 off network, 1 too short``."""
    return ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in counts.items())
