"""The delivery layer under chat bots and AI agents.

Its names are listed in `__init__.pyi`. Each is imported when it is first used, so that a command
that only sends starts sooner, and pytest can load our plugin without the engine.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
