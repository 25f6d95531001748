"""What `LongestWords` finds, for many chunks at once.

No word spans two characters that stand side by side in no word of the vocabulary. Array operations find those places,
which cut the tokens into small groups. Most groups are one known token, and need no search.
"""

import re
from collections.abc import Iterator

import numpy as np

from firth.base.arrays import Flags, Int64s
from firth.data.text.longest_words import MOST_SEGMENTS, MOST_SYMBOLS, LongestWords
from firth.data.text.spans import Span, WordMatch, starts_of
from firth.data.text.spellings import without_case
from firth.data.text.tokenizer import BETWEEN_SPACES, spaced_tokens

AS = "\u2003"  # between two spellings of a word. Normalized text has no such space
MOST_REMEMBERED = 200_000  # groups
CONTEXT = MOST_SYMBOLS + 1  # characters beside a group, on which its words may depend

_CHUNK = re.compile(r"[^ \n]+")
_NEWLINE = re.compile("\n")


class LongestInBulk:
    def __init__(self, longest: LongestWords) -> None:
        self._longest = longest
        self._spellings = longest.spellings
        self._remembered: dict[tuple[str, ...], str] = {}

    def spaced(self, normal: str) -> str:
        """As `spaced_tokens` joins them. A word that the text spells in another way has `AS` and that spelling."""
        chunks = BETWEEN_SPACES.findall(normal)
        if self._spellings.tokenizer.name != "words":
            return "\t".join(_spaced(self._longest.find_in(chunk), chunk) for chunk in chunks)

        text = " ".join(["", *chunks, ""])
        settled = self._settled_spans(text)
        searched = _blanked(text, settled)
        tokens, starts, ends, is_settled = self._tokens(text, searched, settled)
        extends_left = self._may_be_inside_word(searched, starts)
        extends_right = self._may_be_inside_word(searched, ends)
        is_known = np.fromiter(map(self._spellings.vocabulary.__contains__, tokens), bool, len(tokens))
        needs_search = (extends_left | extends_right | ~is_known) & ~is_settled

        is_linked = extends_right[:-1] & extends_left[1:]  # each token with the next
        firsts = np.flatnonzero(needs_search & np.append(True, ~is_linked))
        lasts = np.flatnonzero(needs_search & np.append(~is_linked, True))
        is_closed = ~extends_left[firsts] & ~extends_right[lasts]
        bounds = zip(starts[firsts].tolist(), ends[lasts].tolist(), is_closed.tolist(), strict=True)
        for first, past, (start, end, closed) in zip(firsts.tolist(), (lasts + 1).tolist(), bounds, strict=True):
            if closed and text[start:end].isalnum():
                words = self._among_letters(tuple(tokens[first:past]))
            else:
                words = self._in_context(text, starts[first:past].tolist(), ends[first:past].tolist())
            tokens[first:past] = [words] + [""] * (past - first - 1)
        for at in np.flatnonzero(is_settled).tolist():
            if "İ" in tokens[at]:
                tokens[at] = _spaced(self._longest.find_in(tokens[at]), tokens[at])
        return "\t".join(tokens)

    def _settled_spans(self, text: str) -> list[Span]:
        """Chunks that are searched apart: the tokens of lists, and those whose lower case has another length."""
        has_lists = self._spellings.ids is not None
        if not has_lists and "İ" not in text:
            return []
        vocabulary = self._spellings.vocabulary
        chunks = _CHUNK.finditer(text)
        return [chunk.span() for chunk in chunks if (has_lists and chunk[0] in vocabulary) or "İ" in chunk[0]]

    def _tokens(self, text: str, searched: str, settled: list[Span]) -> tuple[list[str], Int64s, Int64s, Flags]:
        """In order, with their starts and ends, and whether each is a newline or one of the settled chunks."""
        whole = self._longest.whole_spans(searched)
        rest = _blanked(searched, whole)
        tokens = self._spellings.tokenizer.space_normalized(rest).split()
        starts = starts_of(tokens, rest)
        others = [*whole, *settled, *(newline.span() for newline in _NEWLINE.finditer(text))]
        is_settled = np.arange(len(tokens) + len(others)) >= len(tokens) + len(whole)
        tokens += [text[start:end] for start, end in others]
        all_starts = np.array([*starts, *(start for start, _ in others)], np.int64)
        order = all_starts.argsort(kind="stable")
        all_ends = all_starts + np.fromiter(map(len, tokens), np.int64, len(tokens))
        return np.array(tokens, object)[order].tolist(), all_starts[order], all_ends[order], is_settled[order]

    def _may_be_inside_word(self, text: str, places: Int64s) -> Flags:
        codes = np.frombuffer(without_case(text).encode("utf-32-le", "surrogatepass"), "<u4")
        before = codes[places - 1]
        after = codes[places]
        keys = np.column_stack([before, after]).view("<u8")[:, 0]
        known = self._spellings.bigram_keys
        if not len(known):
            return np.zeros(len(places), bool)
        is_bigram = known[known.searchsorted(keys).clip(max=len(known) - 1)] == keys
        return is_bigram & (before > ord(" ")) & (after > ord(" "))

    def _in_context(self, text: str, starts: list[int], ends: list[int]) -> str:
        """The full search of tokens that have signs between or beside them. Linked ones may lie in several chunks."""
        found = []
        at = 0
        while at < len(starts):
            chunk_end = text.index(" ", starts[at])
            left = max(text.rfind(" ", max(starts[at] - CONTEXT, 0), starts[at]) + 1, starts[at] - CONTEXT)
            spans = []
            while at < len(starts) and starts[at] < chunk_end:
                spans.append((starts[at] - left, ends[at] - left))
                at += 1
            chunk = text[left : min(chunk_end, ends[at - 1] + CONTEXT)]
            found.append(_spaced(list(self._longest.search_among(chunk, spans)), chunk))
        return "\t".join(found)

    def _among_letters(self, tokens: tuple[str, ...]) -> str:
        words = self._remembered.get(tokens)
        if words is None:
            if len(self._remembered) >= MOST_REMEMBERED:
                self._remembered.clear()
            words = self._remembered[tokens] = spaced_tokens(self._search_letters(tokens))
        return words

    def _search_letters(self, tokens: tuple[str, ...]) -> Iterator[str]:
        """With no sign near, the search is plain forward maximum matching."""
        find = self._spellings.find
        text = "".join(tokens)
        token_ends = set()
        cuts = [0]
        for token in tokens:
            start = cuts[-1]
            span = (start, start + len(token))
            is_whole = token.isascii() or find(token)
            cuts += [span[1]] if is_whole else [end for _, end in self._longest.parts_of(text, span)]
            token_ends.add(span[1])

        at = 0
        missed = ""  # what is left of a token stays together
        while at < len(cuts) - 1:
            for past in range(min(at + MOST_SEGMENTS, len(cuts) - 1), at, -1):
                written = text[cuts[at] : cuts[past]]
                word = find(written)
                if word:
                    break
            else:
                missed += written
            if missed and (word or cuts[past] in token_ends):
                yield missed
                missed = ""
            if word:
                yield _respelled(word, written)
            at = past


def _respelled(word: str, written: str) -> str:
    return word if word == written else f"{word}{AS}{written}"


def _spaced(matches: list[WordMatch], chunk: str) -> str:
    return spaced_tokens([_respelled(match.word, chunk[match.start : match.end]) for match in matches])


def _blanked(text: str, spans: list[Span]) -> str:
    parts: list[str] = []
    done = 0
    for start, end in spans:
        parts += (text[done:start], " " * (end - start))
        done = end
    return "".join([*parts, text[done:]])
