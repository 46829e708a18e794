"""Advice on installing an optional dependency, to suit how planzoo itself was installed."""

import importlib.metadata
import importlib.util

from .errors import UsageError


def require(extra: str, needer: str, *modules: str) -> None:
    """Raise `UsageError` with the command that installs `extra`, if a module is missing."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise UsageError(f"{needer} needs {module}; run {install_advice(extra)}")


def install_advice(extra: str) -> str:
    """A pip command that adds the extra's packages, and leaves planzoo as it is.

    It names them one by one: `planzoo[extra]` would send pip to an index for planzoo, and the
    folder or the branch that it came from may have gone or moved on.
    """
    try:
        declared = importlib.metadata.requires("planzoo") or []
    except importlib.metadata.PackageNotFoundError:
        declared = []
    parts = (line.partition(";") for line in declared)
    wanted = [f'"{name.strip()}"' for name, _, marker in parts if f'extra == "{extra}"' in marker]
    if not wanted:
        return f'pip install ".[{extra}]" in planzoo\'s folder'
    return f"pip install {' '.join(wanted)}"
