"""Streets, towns and postcodes from Faker, each in its country's order."""

import re
from collections.abc import Sequence
from random import Random

from faker import Faker

from models.en.rebuild.generating.marked import mark

_TOWN_FIRST, _CODE_FIRST = "{town}|{region} {code}", "{code} {town}"
# For each locale: its country, and what follows the street. A bar is a comma or a line's end.
_FORMS = {
    "en_AU": ("Australia", "{town} {region} {code}"),
    "en_CA": ("Canada", _TOWN_FIRST),
    "en_IE": ("Ireland", "{town}|Co. {region}|{code}"),
    "en_IN": ("India", "{town} - {code}|{region}"),
    "en_NZ": ("New Zealand", "{town} {code}"),
    "en_PH": ("Philippines", "{town}|{code} {region}"),
    "en_MS": ("Malaysia", "{code} {town}|{region}"),
    "en_BD": ("Bangladesh", "{town}-{code}"),
    "zu_ZA": ("South Africa", "{town}|{code}"),
    "id_ID": ("Indonesia", _TOWN_FIRST),
    "pt_BR": ("Brazil", "{town} - {region}|{code}"),
    "es_MX": ("Mexico", "{code} {town}|{region}"),
    "es_CO": ("Colombia", "{town}|{region}"),
    "es_CL": ("Chile", "{town}|{region}"),
    "it_IT": ("Italy", "{code} {town} ({region})"),
}
_CONTINENTAL = """
    de_DE:Germany de_AT:Austria de_CH:Switzerland fr_FR:France es_ES:Spain es_AR:Argentina
    nl_NL:Netherlands nl_BE:Belgium pt_PT:Portugal pl_PL:Poland cs_CZ:Czechia sk_SK:Slovakia
    sl_SI:Slovenia hr_HR:Croatia hu_HU:Hungary ro_RO:Romania sv_SE:Sweden no_NO:Norway
    da_DK:Denmark fi_FI:Finland
"""
_FORMS |= {
    locale: (country, _CODE_FIRST) for locale, country in re.findall(r"(\w+):(\w+)", _CONTINENTAL)
}


class Addresses:
    """Draws the addresses of countries that the grammar has no rules for."""

    def __init__(self, places: Sequence[str], random: Random) -> None:
        self._places, self._random = places, random
        self._fakers = {locale: Faker(locale) for locale in _FORMS}
        for faker in self._fakers.values():
            faker.seed_instance(random.getrandbits(32))

    def street(self, locale: str | None = None) -> str:
        """A street with its number."""
        faker = self._fakers[locale or self._random.choice(list(_FORMS))]
        return mark("FAC", " ".join(faker.street_address().split()))

    def whole(self) -> str:
        """An address whose parts are separated by bars."""
        random = self._random
        locale = random.choice(list(_FORMS))
        faker, (country, form) = self._fakers[locale], _FORMS[locale]
        if random.random() < 0.2:
            form = random.choice([_TOWN_FIRST, _CODE_FIRST, "{town}", "{town}|{code}"])
        town = faker.city() if random.random() < 0.7 else random.choice(self._places)
        region = getattr(faker, "administrative_unit", faker.city)()
        rest = form.format(
            town=mark("GPE", town.strip()), region=mark("GPE", region), code=faker.postcode()
        )
        last = [mark("GPE", country)] * (random.random() < 0.35)
        return "|".join([self.street(locale), rest, *last])
