from cohorts.errors import Refusal


class Fault(Refusal):
    """Something that a section cannot apply. `location` is the path to it within that section."""

    def __init__(self, location: tuple[str | int, ...], message: str) -> None:
        super().__init__(message)
        self.location = location
