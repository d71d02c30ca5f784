"""An experiment's analysis plan, run on its data and written up as one report."""
