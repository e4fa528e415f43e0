"""Title a theme with a noun phrase that at least two of its voices wrote. Pure, but for the model."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from itertools import takewhile

from rifflebox.consolidation.labels import clauses, in_one_language, quotable_by_voice
from rifflebox.consolidation.space import Space
from rifflebox.ledger.rows import Evidence, Phrase
from rifflebox.text.learned import titles
from rifflebox.text.spelling import Spelling
from rifflebox.text.vectors import Vectors
from rifflebox.text.words import terms

_MOST_WORDS, _CONTENDERS, _KEPT = 3, 12, 3
# "Dark" is no title if it is in "dark mode" this often.
_USUALLY = 0.45
# Beside its closeness to the theme: how many voices use it, and how much it reads as a subject.
_WEIGHT_OF_USE, _WEIGHT_OF_WORDING = 0.5, 0.3

Encode = Callable[[Sequence[str]], Vectors]


def titles_of(
    spans: Sequence[Evidence],
    space: Space,
    encode: Encode,
    taken: Set[frozenset[str]] = frozenset(),
    least_share: float = 0,
) -> dict[Phrase, Vectors]:
    """The best first, each from another message, with its placed vector.

    None has the terms of a title that is `taken`, and more than `least_share` of the voices use each.
    """
    quotable = [each for each in in_one_language([spans], space) if each.quotable]
    uses: dict[frozenset[str], list[tuple[str, Evidence]]] = defaultdict(list)
    for span in quotable:
        for text in _phrases(span.text):
            uses[terms(text)].append((text, span))
    users = {stems: len({span.voice for _, span in said}) for stems, said in uses.items() if len(said) > 1}
    within = defaultdict(list)
    for stems in (stems for stems, count in users.items() if count > 1):
        for stem in stems:
            within[stems - {stem}].append(stems)
    voices, scores = len({each.voice for each in quotable}), dict[Phrase, float]()
    for stems in (stems for stems, count in users.items() if count > least_share * voices and stems not in taken):
        said, share = uses[stems], users[stems] / voices
        text, _ = Counter(text.lower() for text, _ in said).most_common(1)[0]
        said_so = [span for own, span in said if own.lower() == text]
        is_a_part = any(len(uses[longer]) >= _USUALLY * len(said) for longer in within[stems])
        if len({span.voice for span in said_so}) > 1 and not is_a_part:
            own = max(0, share - min(map(space.usualness, stems)) / 2)
            wording = titles.chances(text).subject if said[0][1].language == "en" else 0
            phrase = Phrase(text, said_so[-1].key.event_id, round(share, 3))
            scores[phrase] = _WEIGHT_OF_USE * own**0.5 + _WEIGHT_OF_WORDING * wording
    if not (best := sorted(scores, key=lambda each: (-scores[each], each))[:_CONTENDERS]):
        return {}
    spelling = Spelling.of(quotable_by_voice(quotable))
    spelt = [each._replace(text=spelling.of_title(each.text)) for each in best]
    placed = space.place(encode([each.text for each in spelt]))
    final = placed @ space.centre_of(spans) + [scores[each] for each in best]
    apart: dict[int | None, int] = {}
    for at in sorted(range(len(best)), key=lambda at: -final[at]):
        apart.setdefault(best[at].event_id, at)
    return {spelt[at]: placed[at] for at in list(apart.values())[:_KEPT]}


def _phrases(text: str) -> Iterator[str]:
    """The short runs of words that all carry a topic."""
    topics = terms(text)
    for clause in clauses(text):
        is_topical = [not topics.isdisjoint(terms(word)) for _, word in clause]
        for start in range(len(clause)):
            for at in takewhile(is_topical.__getitem__, range(start, min(start + _MOST_WORDS, len(clause)))):
                yield text[clause[start][0][0] : clause[at][0][1]]
