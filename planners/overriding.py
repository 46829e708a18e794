"""Keeps a base class's quick way from going round what a subclass has changed."""

from collections.abc import Set


def reset_shortcut(subclass: type, base: type, shortcut: str, stands_for: Set[str]) -> None:
    """Give `subclass` the plain `shortcut` of `base`, if it has a method of `stands_for` that is
    newer than the shortcut which it would inherit."""
    for kind in subclass.__mro__:
        if shortcut in vars(kind):
            return
        if not stands_for.isdisjoint(vars(kind)):
            setattr(subclass, shortcut, vars(base)[shortcut])
            return
