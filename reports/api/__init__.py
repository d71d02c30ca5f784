"""The REST API under /api/v1/, and the tokens that it shares with the REDCap protocol."""
