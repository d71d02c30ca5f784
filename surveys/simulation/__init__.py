"""Synthetic people and answers, for rehearsing a study."""
