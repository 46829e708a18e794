"""A stored file runs no program, import or pickle unless the user says that it is trusted.

The user says so where the file is named: `trusted=True` in Python, `trusted=true` in a spec, and
`--trust` on a command. What a file says about its own trust, or another file's, counts for nothing.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..core.errors import UsageError, check_bool

# Specs have no escapes, so these words show however deeply a spec is nested or quoted.
_RUNS_CODE = re.compile(r"\b(python|gtp|gym|pettingzoo)\s*:|\btrusted\s*=", re.IGNORECASE)


def require_trust(source: str, action: str, trusted: bool) -> None:
    """Refuse unless `trusted`. The message reads "`source` would `action`"."""
    if not check_bool("trusted", trusted):
        raise UsageError(
            f"{source} would {action}; if you trust it, say so where you name it: --trust on a "
            "command, trusted=true in a spec, or trusted=True in Python"
        )


def check_stored_settings(settings: Any, source: str, trusted: bool) -> None:
    """Call this before making anything from an agent's spec, or settings, that a file holds."""
    for text in _texts(settings):
        if _RUNS_CODE.search(text):
            require_trust(source, f"run the code that {text!r:.80} names", trusted)


def check_stored_game(name: str, settings: Mapping[str, Any], source: str, trusted: bool) -> None:
    """Call this before making a game whose name and settings a file holds."""
    library, _, target = (part.strip() for part in name.partition(":"))
    if library == "python":
        require_trust(source, f"run the code that {name!r:.80} names", trusted)
    if library in ("gym", "pettingzoo"):
        # Both import the module of an id `module:Name`, and an env may take such an id too.
        for text in _texts([target, settings]):
            if ":" in text:
                require_trust(source, f"run the code that {text!r:.80} names", trusted)
    check_stored_settings([target, settings], source, trusted)


def _texts(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, Mapping):
            yield from (f"{key}=" for key in value)
            pending += value.values()
        elif isinstance(value, list | tuple):
            pending += value
