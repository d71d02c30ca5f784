"""Plots. `charts` describes them in plain records; `drawing` alone imports matplotlib."""
