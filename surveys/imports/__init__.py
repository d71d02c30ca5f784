"""Importing responses that were collected elsewhere."""
