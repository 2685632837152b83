"""Keeps two runs from sharing an outbox."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from edge.errors import EdgeError


@contextlib.contextmanager
def claim_state_folder(folder: Path) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise EdgeError(
                f"Another run is using {folder}. Give this one its own --device-id and --state-dir."
            ) from error
        except OSError:
            pass  # the outbox reports a disk that cannot be written, and carries on in memory
        yield
