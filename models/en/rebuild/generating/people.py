"""People's names from every continent, put together from Faker's lists and the corpus's names."""

import re
import unicodedata
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from faker import Faker

# Faker's locales whose names are in the Latin script.
_LOCALES = """
    en_US en_US en_US en en en en_GB en_GB en_IE en_NZ en_IN en_IN en_IN en_PK en_PK en_TH en_KE
    en_KE en_NG ha_NG ig_NG yo_NG sw sw tw_GH zu_ZA zu_ZA fr_DZ tr_TR uz_UZ az_AZ id_ID id_ID es_MX
    es_ES es_CO pt_BR pt_PT fr_FR it_IT de_DE nl_NL sv_SE no_NO da_DK fi_FI is_IS et_EE lv_LV lt_LT
    pl_PL cs_CZ sl_SI hr_HR hu_HU ro_RO
"""
# Names that are also words or places.
_GIVEN_WORDS = """
    Amber Angel April Art Ash Autumn Basil Bill Blessing Blossom Bob Brandy Brook Buck Bud Candy
    Carol Chance Charity Chase Cherry Chip Chuck Clay Cliff Clover Comfort Constance Coral Crystal
    Daisy Dale Dawn Dean Destiny Drew Dusty Earl Ebony Ember Faith Favour Fern Flora Forest Fortune
    Frank Gene Gift Ginger Glen Glory Grace Grant Guy Harmony Hazel Heath Heather Holly Honor Hope
    Hunter Innocent Iris Ivy Jack Jade Jasmine Jay Jewel Joy June Justice Lance Laurel Liberty Lily
    Lucky Mark Mason Max May Melody Mercy Merry Miles Misty Nick Noble Olive Opal Pat Patience Peace
    Pearl Penny Pierce Piper Poppy Praise Precious Prince Promise Prudence Rain Ray Reed Rich River
    Rob Robin Rocky Rod Rose Rosemary Ruby Rusty Sage Sandy Scout Serenity Sky Star Storm Sue Summer
    Sunny Trinity Victor Violet Wade Will Willow Winter Wisdom Wren
    Adelaide Asia Austin Brooklyn Chad Charlotte Chelsea Dakota Dallas Devon Florence Georgia India
    Israel Jordan Kenya Madison Milan Orlando Paris Phoenix Savannah Sofia Sydney Victoria Virginia
"""
_FAMILY_WORDS = """
    Baker Banks Bell Best Bird Bishop Black Bond Bright Brown Bush Butler Case Castle Church Cook
    Cross Day Dear Field Fish Flowers Fox Free Frost Gold Good Gray Green Hall Hand Head Hill Hood
    House Hunt Key King Knight Lamb Lane Law Little Long Love Low Major March Marsh Moon Noble North
    Page Park Pope Post Potter Power Price Rice Sharp Short Small Snow Spring Steel Stone Street
    Strong Swift Wall Ward Waters Weeks Wells West White Wise Wolf Wood Young
"""
_KOREAN = "Kim Lee Park Choi Jung Kang Cho Yoon Jang Lim Han Oh Seo Shin Kwon Hwang Ahn Song Ryu"
_KOREAN_SYLLABLES = """
    min seo ji ha joon woo hyun soo young jin eun hee sung jae dong ho kyung mi na won yeon tae sang
    hye bin ki chul sun il hoon ah
"""
_CHINESE_SYLLABLES = """
    wei xiao ming hua jian li ying jun hui yan zhi qing wen hong xin yu mei jie guo feng lan ping
    zhen xiu hao rui chen tian yi shu kai
"""
_VIETNAMESE = "Nguyen Tran Le Pham Hoang Vu Vo Dang Bui Do Ngo Duong Ly Nguyễn Trần Phạm Lê"
_VIETNAMESE_GIVEN = "Anh Minh Linh Huong Thanh Tuan Hoa Lan Duc Mai Quang Thu Ngoc Bao Trang Hung"
_ARABIC_PARTICLES = ("bin ", "binti ", "bint ", "ibn ", "al-", "Al-", "El-", "el ", "Abu ", "ben ")
_PARTICLES = (
    *("van ", "van der ", "van den ", "de ", "de la ", "del ", "da ", "dos ", "di ", "von ", "du "),
    *("ter ", "O'", "Mc", "Mac", "St. ", "Te ", "wa ", "s/o ", "a/l "),
)
_INITIALS = "ABCDEFGHIJKLMNOPRSTVW"


class Person(NamedTuple):
    first: str
    last: str
    full: str

    @property
    def user(self) -> tuple[str, str]:
        """The two names as they would stand in a user name."""
        first, last = (re.sub("[^a-z]", "", _unaccented(name).lower()) for name in self[:2])
        return first or "x", last or "x"


class People:
    """Draws people. `known` are the given and family names of the corpus's people."""

    def __init__(self, known: Sequence[tuple[str, str]], random: Random) -> None:
        self._known, self._random = known, random
        fakers = {name: Faker(name) for name in sorted({*_LOCALES.split(), "ja_JP", "zh_CN"})}
        for faker in fakers.values():
            faker.seed_instance(random.getrandbits(32))
        self._fakers, self._locales = fakers, _LOCALES.split()

    def draw(self) -> Person:
        random = self._random
        if random.random() < 0.1:
            return self._east_asian()
        first, last = self._pair()
        if random.random() < 0.16:
            first = self._one_of(_GIVEN_WORDS)
        if random.random() < 0.05:
            last = self._one_of(_FAMILY_WORDS)
        middle = suffix = ""
        match random.randrange(40):
            case 0 | 1 | 2:
                middle = f"{random.choice(_INITIALS)}{random.choice(['.', '.', '.', ''])} "
            case 3 | 4 | 5:
                middle = f"{random.choice(self._pair())} "
            case 6 | 7:
                last += f"-{self._pair()[1]}"
            case 8:
                first += f"-{self._pair()[0]}"
            case 9 | 10:
                last = random.choice(_PARTICLES) + last
            case 11 | 12:
                faker = self._fakers[random.choice(["en_PK", "fr_DZ", "id_ID"])]
                first = faker.first_name()
                last = random.choice(_ARABIC_PARTICLES) + self._fakers["en_PK"].first_name()
            case 13:
                middle = random.choice(["", f"{random.choice(_INITIALS)}. "])
                suffix = random.choice([" Jr.", " Sr.", " Jr", " II", " III", ", Jr."])
        return Person(first, last, f"{first} {middle}{last}{suffix}")

    def _pair(self) -> tuple[str, str]:
        random = self._random
        if random.random() < 0.3:
            return random.choice(self._known)[0], random.choice(self._known)[1]
        faker = self._fakers[random.choice(self._locales)]
        first, last = faker.first_name().strip(), faker.last_name().strip()
        if not (first and last):
            return self._pair()
        return (_unaccented(first), _unaccented(last)) if random.random() < 0.4 else (first, last)

    def _east_asian(self) -> Person:
        random = self._random
        match random.randrange(4):
            case 0:
                joint, last = random.choice(["-", "-", "-", ""]), self._one_of(_KOREAN)
                first = joint.join(random.sample(_KOREAN_SYLLABLES.split(), 2)).capitalize()
                first = first.title() if random.random() < 0.2 else first
            case 1:
                joint = random.choice(["", "", "", "-"])
                syllables = random.sample(_CHINESE_SYLLABLES.split(), random.choice([1, 2, 2]))
                first = joint.join(syllables).capitalize()
                last = self._fakers["zh_CN"].last_romanized_name()
            case 2:
                middle = self._one_of(f"Van Thi Van Thi {_VIETNAMESE_GIVEN}")
                first, last = self._one_of(_VIETNAMESE_GIVEN), self._one_of(_VIETNAMESE)
                return Person(first, last, f"{last} {middle} {first}")
            case _:
                faker = self._fakers["ja_JP"]
                first, last = faker.first_romanized_name(), faker.last_romanized_name()
        return Person(first, last, random.choice([f"{last} {first}"] * 2 + [f"{first} {last}"]))

    def _one_of(self, words: str) -> str:
        return self._random.choice(words.split())


def _unaccented(name: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", name) if not unicodedata.combining(c))
