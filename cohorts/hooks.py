"""Where upper apps register what this one must reach. They do so from their `startup` modules."""

from collections.abc import Callable
from typing import Any

from cohorts.models import ConsentVersion, Participant, Study

# Each removes what its app stores about a person. They run first in the erasure's transaction.
# Rows that reach the participant by cascading keys need no eraser.
erasers: list[Callable[[Participant], None]] = []

# Each is told, inside the transaction, that a person's consent no longer covers sharing.
sharing_ended: list[Callable[[Participant], None]] = []

# Each is told, inside the transaction, that a consent version was published.
consent_published: list[Callable[[ConsentVersion], None]] = []

# Each is told, while the database still has the old one, that a person's email is changing.
email_changing: list[Callable[[Participant], None]] = []

# Each gives sections of a person's "download my data", by name.
personal_data: list[Callable[[Participant], dict[str, Any]]] = []

# Each gives, by an instrument's database key, its items and scores that identify a person in this study.
identifying: list[Callable[[Study], dict[int, frozenset[str]]]] = []

# Each removes something that has expired. They run hourly.
tidiers: list[Callable[[], object]] = []
