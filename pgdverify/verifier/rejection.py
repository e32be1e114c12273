"""How a step of an argument fails."""


class Rejected(Exception):
    """A step of the argument does not go through. The message names it."""


def require(certain: object, failure: str) -> None:
    """An Arb comparison is true only when certain, so state what must hold, and never its negation."""
    if not certain:
        raise Rejected(failure)
