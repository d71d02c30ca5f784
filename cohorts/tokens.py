"""Secrets that are handed out once and stored only as a hash."""

import hashlib
import secrets


def new_token() -> str:
    """160 random bits, in characters that no mail program takes for punctuation."""
    return secrets.token_hex(20)


def hash_token(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
