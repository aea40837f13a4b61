from typing import Any, TypeAlias

Json: TypeAlias = Any
"""Anything that `json.dumps` takes. It comes back from the store as `json.loads` gives it."""
