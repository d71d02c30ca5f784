"""Writers that turn a table into a file. No Django."""
