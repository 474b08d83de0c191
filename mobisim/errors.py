"""The errors that mean bad input. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A scenario, data file, option or folder cannot be used as given."""


class PolicyError(InputError):
    """A policy failed, or made a decision that breaks the rules."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the closest of `choices`, or lists them all."""
    names = sorted(choices)
    close = get_close_matches(word.lower(), names, n=1)
    if close:
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "There are none to choose from."
