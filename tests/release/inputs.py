"""What every stored model is asked."""

TEXTS = [
    "Marie Curie's 1903 trip ended in Lisbon. Dr. Zorblat of Siemens didn't go to New York!",
    "Bayer opened an office in Berlin",
    "GOV. o’Neil\nvisited Portu\u00adgal (see www.example.org), and «Köln» 東京 🙂…",
]
# In the invented languages of `tests.treebank`, for the models that learnt those.
INVENTED = ["bomuslar tumopdan gosumiyor .", "Ada saw FC Kiel Arena . Max said Ulm won ."]


def ask(tagger, name):
    """The answers of the stored model of this name, as JSON. Lemmas have no second-best path."""
    texts = TEXTS + INVENTED if name.endswith(("layered", "lemmas", "nested")) else TEXTS
    records = tagger.tag(texts) if name == "lemmas" else tagger.tag(texts, nbest=2)
    return [record.as_json() for record in records]


def features_of(tokens):
    """For the estimator."""
    return [
        {"word": token.lower(), "title": token.istitle(), "size": len(token) / 10}
        for token in tokens
    ]
