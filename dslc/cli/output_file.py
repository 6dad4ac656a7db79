"""Replaces a file in one step, so that a reader finds either all the old text or all the new."""

from __future__ import annotations

import errno
import os
import stat
from contextlib import suppress
from pathlib import Path


def replace(path: str, text: str) -> None:
    """Keeps the file's permissions, and writes through a symbolic link. Raises `OSError`."""
    data = text.encode()
    try:
        old = os.stat(path)
    except FileNotFoundError:
        old = None
    if old and not stat.S_ISREG(old.st_mode):  # a device or a pipe must stay one
        Path(path).write_bytes(data)
        return
    if old and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".dslc-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if old:
                _copy_permissions(old, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def _copy_permissions(old: os.stat_result, path: Path) -> None:
    if hasattr(os, "chown"):
        for owner in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):  # only some users may give a file away
                os.chown(path, *owner)
    path.chmod(stat.S_IMODE(old.st_mode))
