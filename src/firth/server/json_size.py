"""How many values a body holds, before it is parsed. Parsing millions would hold up every model for seconds."""

_BEFORE_A_VALUE = (b",", b"[", b"{")


def has_more_values(body: bytes, most: int) -> bool:
    """It counts the marks that stand before a value, so an empty list or object counts twice."""
    if len(body) <= most:
        return False
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    if unescaped.count(b'"') > 4 * most:  # a value and its key have two each
        return True
    outside_strings = b"".join(unescaped.split(b'"')[::2])
    return sum(map(outside_strings.count, _BEFORE_A_VALUE)) > most
