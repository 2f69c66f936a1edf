"""Collects the corpus's names, for the repairs and for generated text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from faker.providers.address.en import Provider as EnglishAddresses

from models.en.rebuild.repairs import POSSESSIVE
from models.en.rebuild.sources import Span

_WORD = r"[A-ZÀ-Ž][a-zà-ž]+"
_PERSON, _PLACE = re.compile(f"{_WORD} {_WORD}"), re.compile(f"{_WORD}(?:[ -]{_WORD}){{0,2}}")
_ORGANISATION = re.compile(r"[A-Z][\w&.-]+(?: [\w&.-]+){0,4}")
_COMPANY = re.compile(
    r"(.+) (?:Inc|Corp|Corporation|Co|Company|Group|Ltd|Limited|plc|AG|SA|GmbH|Holdings)\.?"
)
_OF_SPORT = re.compile(r"football|baseball|basketball|hockey|rugby|(?:Premier|Champions) League")
_CLUB = re.compile(
    rf"(?!.*(?:League|Ass|Fed|Cup|liga|Univ|Div))(?:[A-Z]{{2,3}} )?{_PLACE.pattern}(?: FC)?"
)
_COMMON = 25  # mentions


def collect_names(documents: Iterable[tuple[str, list[Span]]]) -> dict[str, list[str]]:
    """Lists of names. A name is listed only under the type that it mostly has."""
    kinds: defaultdict[str, Counter[str]] = defaultdict(Counter)
    of_sport = Counter[str]()
    for text, spans in documents:
        names = [(text[a:b].removeprefix("the "), kind) for a, b, kind in spans]
        for name, kind in names:
            kinds[kind][name] += 1
        if _OF_SPORT.search(text):
            of_sport.update(name for name, _ in names)
    totals = sum(kinds.values(), Counter[str]())

    def listed(kind: str, form: re.Pattern[str], least: int) -> list[str]:
        return sorted(
            name
            for name, count in kinds[kind].items()
            if count >= least
            and 2 * count > totals[name]
            and form.fullmatch(name)
            and not name.startswith("The ")
        )

    organisations, common_places = listed("ORG", _ORGANISATION, 2), listed("GPE", _PLACE, _COMMON)
    countries = {*EnglishAddresses.countries, "England", "Scotland", "Wales", "Russia", "Britain"}
    companies = [found for name in kinds["ORG"] if (found := _COMPANY.fullmatch(name))]
    return {
        "known_person": listed("PERSON", _PERSON, 1),
        "known_place": listed("GPE", _PLACE, 2),
        "common_place": common_places,
        "common_town": [place for place in common_places if place not in countries],
        "known_country": [place for place in common_places if place in countries],
        "known_org": organisations,
        "common_org": listed("ORG", _ORGANISATION, _COMMON),
        "known_product": listed("PRODUCT", _PLACE, 3),
        "known_company": sorted({found[1] for found in companies}.intersection(organisations)),
        "known_club": [
            name for name in listed("ORG", _CLUB, 2) if 2 * of_sport[name] > totals[name]
        ],
        # Those that are mostly written with a possessive have it as their own, as Moody's does.
        "possessive": sorted(
            name
            for name, count in (kinds["ORG"] + kinds["FAC"] + kinds["GPE"]).items()
            if count > 2
            and POSSESSIVE.search(name)
            and count > 2 * totals[POSSESSIVE.sub("", name)]
        ),
    }
