"""The `imsg` that the bot starts: it joins its standard streams to the simulator's socket.

The state stays in the simulator, so it outlives this process and the bot. This file runs as
a script and imports next to nothing, so that it starts in milliseconds.
"""

import os
import socket
import sys
import threading
from contextlib import suppress


def _forward_input(simulator: socket.socket) -> None:
    with suppress(OSError):
        while chunk := os.read(0, 65536):
            simulator.sendall(chunk)
        simulator.shutdown(socket.SHUT_WR)


def main(path: str, *arguments: str) -> None:
    if arguments[:1] != ("rpc",):
        sys.exit("This imsg has only the rpc subcommand.")
    simulator = socket.socket(socket.AF_UNIX)
    try:
        simulator.connect(path)
    except OSError as error:
        sys.exit(f"The simulator is not running: {error}")
    threading.Thread(target=_forward_input, args=[simulator], daemon=True).start()
    # Like imsg, it lives until the sends that it accepted are done, even if nobody listens.
    with suppress(ConnectionError):
        while chunk := simulator.recv(65536):
            with suppress(BrokenPipeError):
                while chunk:
                    chunk = chunk[os.write(1, chunk) :]


if __name__ == "__main__":
    main(*sys.argv[1:])
