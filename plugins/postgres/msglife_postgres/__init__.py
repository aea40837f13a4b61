"""The PostgreSQL store for msglife."""

from .database import PostgresDatabase

__all__ = ["PostgresDatabase"]
