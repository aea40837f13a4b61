"""Parsing and splitting text, once for every channel."""
