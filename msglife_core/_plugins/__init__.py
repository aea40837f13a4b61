"""Hook specifications, loading, and typed facades over pluggy."""
