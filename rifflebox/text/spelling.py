"""Spell a title's words as most of those who use them do, whatever its own author typed."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from rifflebox.text.words import plain, tokens

# People drop capitals and apostrophes far more often than they add them.
_WEIGHT_OF_CARE = 2


@dataclass(frozen=True)
class Spelling:
    usual: Mapping[str, str]

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        uses = list[str]()
        for text in (each for each in texts if not each.isupper()):
            said = [text[start:stop].replace("’", "'") for start, stop, is_a_word in tokens(text) if is_a_word]
            # A first capital says nothing of a word that opens a text, or in a heading.
            is_heading = 2 * sum(word[0].isupper() for word in said[1:]) > max(len(said), 3)
            unsure = len(said) if is_heading else 1
            uses += (word for word in said[:unsure] if not (word[0].isupper() and word == word.capitalize()))
            uses += said[unsure:]
        votes = Counter(uses)
        votes.update({word: count * (_WEIGHT_OF_CARE - 1) for word, count in votes.items() if word != plain(word)})
        return cls({plain(word): word for word, _ in reversed(votes.most_common())})

    def of_title(self, text: str) -> str:
        text = text.lower() if text.isupper() and len(text) > 5 else text
        for start, stop, is_a_word in reversed(tokens(text)):
            if is_a_word:
                text = text[:start] + self.usual.get(plain(text[start:stop]), text[start:stop]) + text[stop:]
        return text[0].upper() + text[1:] if text.split()[0].islower() else text
