"""Seeded fuzzing of the parsers. A plugin that is not installed is skipped."""
