"""Writing a file whole or not at all."""

import uuid
from pathlib import Path

from bayeszoo.data.errors import InputError


def replace_file(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.draft-{uuid.uuid4().hex[:8]}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Nothing was changed.") from None
    finally:
        draft.unlink(missing_ok=True)
