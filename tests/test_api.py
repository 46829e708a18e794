"""docs/api.md lists the public names, and the manual and the examples use no others."""

import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
*PACKAGE_SECTIONS, APART = (ROOT / "docs" / "api.md").read_text().split("\n## ")[1:]


def quoted(text):
    return re.findall(r"`([\w.]+)`", text)


PACKAGES = {
    quoted(section)[0]: set(quoted("".join(re.findall(r"^\|[^|]*", section, re.MULTILINE))))
    for section in PACKAGE_SECTIONS
}
MODULES = {names[0]: set(names[1:]) for names in map(quoted, APART.splitlines()) if names}


@pytest.mark.parametrize("package", PACKAGES)
def test_a_package_exports_what_the_page_lists(package):
    assert set(importlib.import_module(package).__all__) == PACKAGES[package]


@pytest.mark.parametrize("module", MODULES)
def test_the_modules_apart_have_their_names(module):
    imported = importlib.import_module(module)
    assert MODULES[module] <= set(dir(imported))
    assert set(getattr(imported, "__all__", ())) <= MODULES[module].union(*PACKAGES.values())


def test_the_manual_and_the_examples_use_only_public_names():
    listed = PACKAGES | MODULES
    public = {*listed, *(f"{module}.{name}" for module in listed for name in listed[module])}
    for file in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.py")]:
        text = file.read_text()
        used = set(re.findall(r"(?<!from )\bplanzoo(?:\.\w+)+", text))
        for module, names in re.findall(r"from (planzoo\S*) import (\([^)]*|[^#\n]*)", text):
            used |= {f"{module}.{name}" for name in re.findall(r"\w+", names)}
        assert used <= public, file.name
