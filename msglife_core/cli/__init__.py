"""The `msglife` command."""

import gc


def main() -> None:
    # Importing makes many objects and next to no garbage, so collecting meanwhile is wasted.
    gc.disable()
    from . import _app

    _tune_collector()
    _app.main()


def _tune_collector() -> None:
    gc.freeze()
    # The channels' imports, and busy turns and requests, also leave next to no cycles.
    gc.set_threshold(20_000)
    gc.enable()
