"""Turns a REDCap data dictionary into instrument definitions. It imports no Django."""

from instruments.redcap.dictionary import Conversion, Skipped, read_dictionary

__all__ = ["Conversion", "Skipped", "read_dictionary"]
