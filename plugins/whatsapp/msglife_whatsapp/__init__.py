"""The WhatsApp Business Cloud API channel for msglife."""

from .channel import WhatsAppChannel
from .settings import Settings
from .templates import template

__all__ = ["Settings", "WhatsAppChannel", "template"]
