"""The one path in: intake, admission, turn, reply."""
