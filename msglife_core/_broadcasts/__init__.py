"""Accepting a broadcast, and the handle on it. `_outbound/feed.py` delivers it."""
