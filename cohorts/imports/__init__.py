"""Bringing files into a study: what all imports share, and the roster."""
