"""Leases as lock files, which the system releases when a process ends."""

import asyncio
import os
import threading
from contextlib import suppress
from pathlib import Path

import filelock


def lock_for(folder: Path, name: str) -> filelock.BaseFileLock:
    return filelock.FileLock(folder / f"{name}.lock", mode=0o600, thread_local=False)


def identity_of(path: str | Path) -> tuple[int, int] | None:
    """Tells a file from another that has taken its name. None if there is none."""
    try:
        status = os.stat(path)  # noqa: PTH116 - each commit asks, and a Path costs more than the call
    except OSError:
        return None
    return status.st_dev, status.st_ino


class FileLease:
    """A lock on a file. If a cleaner removes the file, the lease makes and locks it anew."""

    def __init__(self, folder: Path, name: str, *, predecessor_may_live: bool) -> None:
        """Raises `filelock.Timeout` if another process has the account."""
        self.predecessor_may_live = predecessor_may_live
        self._folder = folder
        self._name = name
        self._is_held, self._is_released = True, False
        self._lost = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        self._one_thread = threading.Lock()
        self._acquire()

    @property
    def is_held(self) -> bool:
        return self._is_held and not self._is_released

    def is_valid(self) -> bool:
        return self._is_held

    def confirm(self) -> bool:
        """From any thread: whether no other process can have taken the account."""
        with self._one_thread:
            if self.is_held and identity_of(self._lock.lock_file) != self._identity:
                former = self._lock
                try:
                    self._replace_file()
                except OSError:
                    self._is_held = False
                    self._loop.call_soon_threadsafe(self._lost.set)
                former.release()
            return self._is_held

    async def lost(self) -> None:
        await self._lost.wait()

    recalled = lost

    async def release(self) -> None:
        with self._one_thread, suppress(OSError):
            self._is_released = True
            self._lock.release()

    def _replace_file(self) -> None:
        self._acquire()

    def _acquire(self) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        lock = lock_for(self._folder, self._name)
        lock.acquire(blocking=False)
        self._lock, self._identity = lock, identity_of(lock.lock_file)


class PresenceLease(FileLease):
    """It ends with its file, since others take a process that has none for departed."""

    async def release(self) -> None:
        await super().release()
        with suppress(OSError):
            Path(self._lock.lock_file).unlink()

    def _replace_file(self) -> None:
        raise FileNotFoundError(self._lock.lock_file)
