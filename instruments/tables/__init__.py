"""An instrument's answers in a table from elsewhere: which columns hold them, and how they are coded.

Scoring a file and importing responses both read through here. It imports no Django.
"""

from instruments.tables.answers import AnswerRow, read_answers
from instruments.tables.coding import Coding, add_coding_flags
from instruments.tables.columns import expected_headers, find_id_column, match_items
from instruments.tables.scorable import Scorable, read_scorable

__all__ = [
    "AnswerRow",
    "Coding",
    "Scorable",
    "add_coding_flags",
    "expected_headers",
    "find_id_column",
    "match_items",
    "read_answers",
    "read_scorable",
]
