"""The benchmarks are too long to run here, but they reach into private modules, which change."""

from pathlib import Path

import fresh_process

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


def test_every_script_finds_what_it_imports():
    names = sorted(path.stem for path in BENCHMARKS.glob("*.py"))
    source = f"""
        import importlib, sys
        sys.path.insert(0, {str(BENCHMARKS)!r})
        for name in {names!r}:
            print(importlib.import_module(name).__name__)
    """
    assert fresh_process.run(source)[0].split() == names
