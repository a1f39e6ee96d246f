"""Numba's cache of machine code on disk, made safe under damage and concurrent runs.

Numba's own keeps an index that two processes can cross, and loads whatever bytes it finds. Here each entry is one
file, named for what it holds, and written whole with a checksum. One that fails its checksum is compiled again.
"""

import hashlib
import pickle
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching
from numba.core.compiler_lock import global_compiler_lock
from numba.core.serialize import dumps


@contextmanager
def checked_cache(*versions: str) -> Iterator[None]:
    """Applies to the functions that are decorated inside it. `versions` are of whatever wrote their source."""

    def entries(cache_path: str, filename_base: str, source_stamp: Any) -> _Entries:
        return _Entries(Path(cache_path), filename_base, (numba.__version__, *versions, source_stamp))

    with global_compiler_lock:
        own, caching.IndexDataCacheFile = caching.IndexDataCacheFile, entries
        try:
            yield
        finally:
            caching.IndexDataCacheFile = own


def kept_on_disk(decorator: Callable[..., Any], function: Callable[..., Any]) -> Any:
    """`function` under a Numba decorator, and cached if there is anywhere to write."""
    with checked_cache():
        try:
            return decorator(cache=True)(function)
        except RuntimeError:
            return decorator(cache=False)(function)


class _Entries:
    """Of one function. A key is its signature, the processor and its bytecode."""

    def __init__(self, folder: Path, function: str, stamp: tuple[Any, ...]) -> None:
        self._folder, self._function, self._stamp = folder, function, stamp

    def _path(self, key: Any) -> Path:
        name = hashlib.sha256(repr((self._function, self._stamp, key)).encode()).hexdigest()
        return self._folder / f"{name}.bayeszoo"

    def load(self, key: Any) -> Any:
        try:
            content = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, payload = content[:32], content[32:]
        if checksum != hashlib.sha256(payload).digest():
            return None
        saved_key, code = pickle.loads(payload)
        return code if saved_key == key else None

    def save(self, key: Any, code: Any) -> None:
        payload, draft = dumps((key, code)), self._folder / f"{uuid.uuid4().hex}.draft"
        with suppress(OSError):  # a full or read-only disk costs time, and never the fit
            try:
                draft.write_bytes(hashlib.sha256(payload).digest() + payload)
                draft.replace(self._path(key))
            finally:
                draft.unlink(missing_ok=True)
