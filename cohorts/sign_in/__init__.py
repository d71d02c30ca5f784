"""The pages that a researcher meets before they are fully signed in."""
