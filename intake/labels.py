"""What a label means: a class, several classes, the pile, or nothing."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from unicodedata import normalize

UNLABELLED = {"unlabelled", "unlabeled"}
PILE = {
    lead + name.replace(" ", space)
    for name in (
        *("novel", "unknown", "unknowns", "unidentified", "unidentifiable", "unid", "undetermined", "indet", "indet."),
        *("unsure", "unclassified", "unsorted", "?", "not identified", "to identify"),
        *(f"{un} {what}" for un in ("unknown", "unidentified") for what in ("species", "sp", "sp.", "spp.", "animal")),
    )
    for lead in ("", "_")
    for space in " _-"
}
LIKE_PILE = re.compile(r"[\W\d_]*(unknown|unid(?![a-df-z])|undetermined|indet\b)")
HUMAN = {"human", "humans", "person", "people", "homo sapiens"}
NO_ANIMAL = {"blank", "empty", "vehicle", *HUMAN}
# How R, pandas and spreadsheets write an empty cell.
MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "-", "–", "—", "#ref!", "#value!", "#name?", "#div/0!"}

MOST_LISTED = 3
JOINER = re.compile(r"[+;|,&/]| and ")
GENUS = re.compile(r"([a-z]+)(?: spp?\.?)?")
# A Latin epithet by its ending: Wolf spider and Monarch larva are no species of Wolf and Monarch.
SPECIES = re.compile(
    r"([A-Z][a-z]+)[ _](?!(?:larvae?|pupae?|imago|chrysalis|(?:fe)?males|juveniles|fa?eces|species)\b)"
    r"[a-z]{2,}(?:a|ae|i|o|[aeinou]s|um|or|[bfgs]er|aster|[aeinoy]x)(?: [a-z]+)?"
)
INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\xad"))


@lru_cache(2**16)
def label_key(label: str) -> str:
    """Labels that differ only in case, spacing or Unicode form are one class."""
    return " ".join(normalize("NFKC", label).translate(INVISIBLE).casefold().split())


@lru_cache(2**16)
def is_human(label: str) -> bool:
    return any(part.strip() in HUMAN for part in JOINER.split(label_key(label).replace("_", " ")))


def name_classes(labels: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Map each label to its classes: the commonest spelling, several for `fox+badger`, or the species of a genus."""
    given = Counter(labels)
    counts: Counter[str] = Counter()
    for label, count in given.items():
        counts.update(dict.fromkeys(_listed(label), count))
    by_use = sorted(counts, key=lambda name: (counts[name], name == " ".join(name.split()), name))
    spelling = {label_key(name): " ".join(name.split()) for name in by_use}
    species = defaultdict(set)
    for name in spelling.values():
        if binomial := SPECIES.fullmatch(name):
            species[binomial[1].casefold()].add(name)

    def members(key: str) -> set[str]:
        genus = GENUS.fullmatch(key)
        return (genus and key not in NO_ANIMAL and species.get(genus[1])) or {spelling[key]}

    classes = {}
    for name in counts:
        parts = [part.strip() for part in JOINER.split(label_key(name))]
        keys = parts if all(part in spelling for part in parts) else [label_key(name)]
        classes[name] = tuple(sorted(set().union(*map(members, keys))))
    return {label: tuple(sorted({name for part in _listed(label) for name in classes[part]})) for label in given}


def _listed(label: str) -> list[str]:
    """No name holds a semicolon or a bar, so these part species that appear nowhere else too. More is a lineage."""
    parts = re.split(r"[;|]", label)
    return parts if len(parts) <= MOST_LISTED and all(map(label_key, parts)) else [label]
