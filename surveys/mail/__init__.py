"""Mail to participants: its wording, the outbox, and the talk with the mail server."""
