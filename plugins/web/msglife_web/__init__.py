"""msglife over HTTP: an API, health and metrics, and a console."""

from .app import create_app, listening

__all__ = ["create_app", "listening"]
