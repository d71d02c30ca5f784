"""What an experiment stores."""
