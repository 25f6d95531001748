"""The stems of English words, which let `searching` find `searched`."""


def stems_of(words: list[str]) -> list[str]:
    """By Snowball's English stemmer, in lower case. It leaves numbers and the words of other scripts as they are."""
    import Stemmer

    # A stemmer serves one thread, and its cache only slows down a list of distinct words.
    stemmer = Stemmer.Stemmer("english", maxCacheSize=0)
    return [stemmer.stemWord(word.lower()) if word.isprintable() else word for word in words]
