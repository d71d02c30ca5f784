"""The one kind of error that is meant for people to read. It imports no Django."""

from collections.abc import Iterable


class Refusal(Exception):
    """Something was asked that cannot be done. The message names the cause and, if it can, the cure.

    Commands print it and exit non-zero, the admin shows it as a message, and the API answers 400.
    `faults` lists each separate problem when there are several, such as the bad rows of a file.
    """

    def __init__(self, message: str, faults: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.message = message
        self.faults = list(faults)

    def __str__(self) -> str:
        return "\n".join([self.message, *(f"  {fault}" for fault in self.faults)])
