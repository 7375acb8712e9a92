"""Holds the reader and the writer of tables' files against engines."""
