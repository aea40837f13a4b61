"""End-to-end encryption. Only `machine` and what it imports need the `encryption` extra."""
