"""Where a word's vector comes from, so that a reader can tell a learnt one from a guess."""

from typing import Any

from firth.data.text.vocabulary import near_spellings
from firth.models.vectors.vectors import Vectors


def look_up(table: Vectors, word: str) -> dict[str, Any]:
    """`source` is None for a word without a vector. A word outside the vocabulary gets `suggestions` from it."""
    if word in table:
        return {"source": "vocabulary", "stop_word": False, "suggestions": []}
    source = None
    if word in table.lookup.find([word]).rows:
        source = "n-grams" if table.parts.subwords else "pieces"
    is_stop_word = table.tokenizer.spelling(word) in table.tokenizer.stop_set
    suggestions = [] if is_stop_word else near_spellings(word, table.words)
    return {"source": source, "stop_word": is_stop_word, "suggestions": suggestions}
