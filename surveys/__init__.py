"""What happens when: waves, assignments, responses, the outbox, the portal and experiments."""
