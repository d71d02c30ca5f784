"""The read-only part of REDCap's API, so that scripts written for PyCap and REDCapR work here."""
