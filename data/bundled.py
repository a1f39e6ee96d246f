"""The example tables that ship with the package."""

import re
from pathlib import Path

from bayeszoo.data.errors import unknown

TABLES = Path(__file__).parent / "tables"
_GENERATED = "Simulated by bayeszoo with a fixed seed"


def bundled_names() -> list[str]:
    return sorted(path.stem for path in TABLES.glob("*.csv"))


def bundled(name: str) -> Path:
    if name not in bundled_names():
        raise unknown("bundled table", name, bundled_names())
    return TABLES / f"{name}.csv"


def credit(name: str) -> str:
    """What the table is and whose, in one line from CREDITS.md. A table not listed there is simulated."""
    credits = (TABLES / "CREDITS.md").read_text(encoding="utf-8")
    row = re.search(rf"^\| `{re.escape(bundled(name).stem)}` \| (.+?) \| (.+?) \|", credits, re.MULTILINE)
    return f"{row[1]}. {row[2]}" if row else _GENERATED
