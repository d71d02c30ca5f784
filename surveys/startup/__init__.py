"""What this app registers at start-up. Every module here is imported once the models are ready."""
