"""Where upper apps register what this one must reach. They do so from their `startup` modules."""

from collections.abc import Callable
from typing import Any

from cohorts.models import Participant

# Each removes what its app stores about a person. They run inside the erasure's transaction.
erasers: list[Callable[[Participant], None]] = []

# Each gives sections of a person's "download my data", by name.
personal_data: list[Callable[[Participant], dict[str, Any]]] = []

# Each removes something that has expired. They run hourly.
tidiers: list[Callable[[], object]] = []
