"""English words that help to tell a name from the same letters in ordinary use."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PARTICLES = tuple("van von der den de del della di da dos du la le al el bin binti ibn ter".split())

# Titles, greetings and labels, which stand beside names and numbers.
_BESIDE = _words(
    "mr mrs ms miss mx dr prof the dear hi hello hey thanks regards ssn mrn dob iban cvv acct "
    "phone mobile tel fax email e-mail pt"
)
_FUNCTION_WORDS = _words(
    "a and or of to in on at for from with by is was are be this that it we us you she they them "
    "his her our your not no yes all about"
)
# Words that stand in or near names, or in their places, but are none.
NO_NAMES = (
    _BESIDE
    | _FUNCTION_WORDS
    | _words(
        "professor doctor nurse sir madam dame rev jr sr ii iii md rn np phd everyone everybody "
        "there again team folks guys both very much customer client patient user agent support "
        "service services admin system bot assistant caller operator interviewer staff manager "
        "member colleagues sales valued info debug warn warning error fatal trace notice note "
        "notes subject date time sent re fw fwd name id age sex male female mail address status "
        "plan assessment question answer total summary description none null unknown true false "
        "anonymous self noreply reply room"
    )
)
# A time that is told in these words alone points to no day and no person.
_VAGUE = _FUNCTION_WORDS | _words(
    "the last next following previous past first early late same every each few couple several "
    "one two three four five six seven eight nine ten half end today tomorrow yesterday tonight "
    "overnight morning afternoon evening night day days week weeks weekend month months year years "
    "hour hours minute minutes daily weekly monthly annual ago later earlier before old"
)

# Names that are common words too. Only these can be spared where they stand in lower case.
ORDINARY = _words(
    "will may can do so an he hope mark bill grace faith joy rose sue pat rob drew chase grant "
    "frank art dawn june april august summer autumn winter day guy jack max ray rich sandy penny "
    "carol chip chuck cliff dean don earl gene harry hunter lane miles nick norm page reed rod "
    "skip wade ward amber crystal daisy ginger hazel heather holly iris ivy jade lily olive pearl "
    "ruby violet charity chance destiny harmony honor liberty melody mercy patience sky river rain "
    "storm sunny price bank banks hill hills green brown white black gray grey young long short "
    "little small strong sharp swift wise best good free love king queen prince bishop pope lord "
    "knight judge baker cook carpenter farmer fisher mason miller porter potter butler barber "
    "gardener shepherd wood woods stone field fields brook brooks lake forest marsh bush park "
    "parks hall house church wall walls wells bell ball bond booth bird fox wolf lamb fish bull "
    "cross key keys case cash close power powers rice berry west north south east snow frost gold "
    "silver steel marks burns waters rivers street read reading low law new man men more ok said "
    "see sun song ten won"
)

_MODALS = _words("will may can do so an he")
# After these a word is a name: "thanks will", "ask hope".
_BEFORE_NAME = _words(
    "hi hey hello dear thanks thx ty cheers bye sorry cc ask asked tell told ping call called "
    "email emailed met meet mr mrs ms dr"
)
# And before these: "hope said".
_AFTER_NAME = _words("said says asked asks wrote told called replied thinks wants here 's")
SUBJECTS = _words("i we you they he she it who that which there")
_BEFORE_VERB = SUBJECTS | _words(
    "will would can could should must might do does "
    "did not n't 'll please really also just still sincerely only"
)
_BEFORE_NOUN = _words(
    "the a an this that these those my your his her its our their no any some every each of in "
    "very too so high low full best good new same last next"
)
AFTER_VERB = _words(
    "i you we they he she it this that these those the a an my your his her our their all everyone "
    "everything so not be do have up down"
)


def is_never_entity(token: str) -> bool:
    return token in _FUNCTION_WORDS or token.lower().rstrip(".") in _BESIDE


def is_vague(time: str) -> bool:
    return _VAGUE.issuperset(time.lower().split())


def is_ordinary_use(word: str, before: str, after: str) -> bool:
    """Whether one of `ORDINARY`, in lower case or first in its sentence, is plainly no name.

    `before` and `after` are its neighbours in lower case, or "" where punctuation is.
    """
    if before in _BEFORE_NAME or after in _AFTER_NAME:
        return False
    if before in _BEFORE_VERB or before in _BEFORE_NOUN or after in AFTER_VERB:
        return True
    if word.lower() in _MODALS:
        return bool(after) and after not in ("is", "was", "has", "had", "and", "or", "will", "can")
    return word.lower() == "hope" and after in ("to", "for")
