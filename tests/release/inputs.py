"""What every stored model is asked."""

TEXTS = [
    "Marie Curie's 1903 trip ended in Lisbon. Dr. Zorblat of Siemens didn't go to New York!",
    "Bayer opened an office in Berlin",
    "GOV. o’Neil\nvisited Portu\u00adgal (see www.example.org), and «Köln» 東京 🙂…",
]


def features_of(tokens):
    """For the estimator."""
    return [
        {"word": token.lower(), "title": token.istitle(), "size": len(token) / 10}
        for token in tokens
    ]
