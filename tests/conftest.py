import os
from pathlib import Path

import pytest

# Windows open off screen, and torch leaves the other core to the other test process.
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def own_registries(monkeypatch):
    """What a test registers is gone for the next, whatever their order."""
    from planzoo.envs import registry as game_registry  # NumPy must load after the settings above
    from planzoo.planners import registry as agent_registry

    monkeypatch.setattr(game_registry, "_games", dict(game_registry._games))
    monkeypatch.setattr(agent_registry, "_agents", dict(agent_registry._agents))


@pytest.fixture(scope="session")
def go_records():
    """A folder of public Go records, which are not part of the project."""
    folder = Path(os.environ.get("PLANZOO_GO_RECORDS", ""))
    names = ("cgos-9x9", "professional-9x9", "professional-19x19", "alphago-lee-sedol")
    if missing := [name for name in names if not (folder / f"{name}.sgf.gz").is_file()]:
        pytest.skip(f"set PLANZOO_GO_RECORDS to a folder with {missing[0]}.sgf.gz; see docs/go.md")
    return folder
