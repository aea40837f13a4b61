import logging

log = logging.getLogger("msglife")
