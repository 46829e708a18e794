"""The rule sets that servers and records name, as Go's settings."""

import re
from typing import NamedTuple


class Ruleset(NamedTuple):
    scoring: str
    ko: str
    free_stones: int | None = None
    """Under area scoring White gets a point for each handicap stone past these; None for none."""

    def handicap_points(self, stones: int) -> int:
        if self.free_stones is None or self.scoring != "area":
            return 0
        return max(stones - self.free_stones, 0)


# The name that we write, the rules, and the words by which others write it.
NAMED_RULES = {
    "Japanese": (
        Ruleset("territory", "simple"),
        r"japan|korea|nihon|\b(jpn?|jap|ja|kr|kor|territory)\b|日本|日韩|日韓|韩国|韓國|韓国|한국|일본",
    ),
    "Chinese": (
        Ruleset("area", "positional", 0),
        r"chin(a|ese)|\b(cn|chn|zh)\b|中国|中國|중국",
    ),
    "AGA": (Ruleset("area", "situational", 1), r"\b(aga|bga|american|british|french)\b"),
    "GOE": (Ruleset("area", "situational", 0), r"\b(goe|ing|ings)\b|应氏|應氏|応氏"),
    "NZ": (Ruleset("area", "situational"), r"\bnz\b|zealand"),
    "Tromp-Taylor": (Ruleset("area", "positional"), r"tromp|\b(tt|area|stone scoring)\b"),
}
# KataGo spells out each rule, as in koSIMPLEscoreAREAtaxNONEsui0whbN-1.
_SPELLED_OUT = re.compile(
    r"ko(simple|positional|situational)score(area|territory)(?:.*whb(n-1|n))?"
)


def ruleset_named(name: str) -> Ruleset | None:
    """None for a name that we don't know."""
    if spelled := _SPELLED_OUT.search(name.lower()):
        ko, scoring, bonus = spelled.groups()
        return Ruleset(scoring, ko, {"n": 0, "n-1": 1}.get(bonus))
    words = name.lower().replace("_", " ").replace("-", " ")
    # In a name such as "AGA (territory)", the first word says whose rules they are.
    found = [
        (at.start(), rules) for rules, way in NAMED_RULES.values() if (at := re.search(way, words))
    ]
    return min(found, key=lambda each: each[0])[1] if found else None


def name_of_rules(scoring: str, ko: str, handicap: int) -> str:
    """A name that other programs know, for rules that give White nothing for a handicap."""
    for name, (rules, _) in NAMED_RULES.items():
        if (rules.scoring, rules.ko, rules.handicap_points(handicap)) == (scoring, ko, 0):
            return name
    return f"ko{ko.upper()}score{scoring.upper()}taxNONEsui0"
