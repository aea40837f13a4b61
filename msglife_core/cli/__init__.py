"""The `msglife` command."""

import gc


def main() -> None:
    # Importing makes many objects and next to no garbage, so collecting meanwhile is wasted.
    gc.disable()
    from . import _app

    gc.freeze()
    # The same holds for the channels' imports, and for the short-lived objects of busy turns.
    gc.set_threshold(20_000)
    gc.enable()
    _app.main()
