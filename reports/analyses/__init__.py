"""Analyses as researchers ask for them and read them, on the command line and in the admin.

`requests` and `findings` are plain records. The other modules import the statistics stack.
"""
