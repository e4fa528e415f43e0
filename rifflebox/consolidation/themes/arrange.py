"""The last step of maintenance: file the concepts under themes, and check the titles of both against their messages.

It loses nothing, so it needs no proposal. A change to what is already filed is proposed. It does not write the ledger.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rifflebox.consolidation.revision import Revision
from rifflebox.consolidation.space import Indices
from rifflebox.consolidation.themes.sorting import groups_of, heirs
from rifflebox.consolidation.themes.titles import Encode, titles_of
from rifflebox.ledger import proposals, themes
from rifflebox.ledger.queries import evidence, reads
from rifflebox.ledger.rows import Change, ConceptRow, Filing, ProposalRow, ThemeRow
from rifflebox.ledger.transaction import Transaction, chunks
from rifflebox.schemas.vocabulary import ON_THEMES, Action, Decision
from rifflebox.text.embed import Encoder
from rifflebox.text.vectors import unpack
from rifflebox.text.words import terms

_TITLED_FROM, _RESIDUALS = 200, 10_000


def arranged(revision: Revision, encoder: Encoder) -> Change:
    tx, change, encode = revision.tx, revision.change, encoder.encode
    live, filed = evidence.live_concepts(tx), themes.filed(tx)
    concepts = sorted((each for each in live.values() if not each.boilerplate), key=lambda it: (-it.messages, it.id))
    if not concepts:
        return change
    last = proposals.last_maintenance(tx, proposals.ARRANGE)
    before = evidence.any_concepts(tx.as_of(last), None)
    homes, found = _sorted(
        revision, concepts, groups_of(concepts, encoder.subjects(revision.space.centres(concepts)), filed), filed
    )
    change.proposals = [replace(it, id=n) for n, it in enumerate(_unheard(tx, found), proposals.last_id(tx) + 1)]
    wanted = {each.target_theme_id for each in change.proposals} | {it.theme_id for it in change.filings.values() if it}
    homes = {key: home for key, home in homes.items() if home in wanted or home not in change.themes}
    change.themes = {key: each for key, each in change.themes.items() if key in wanted}
    _title_themes(revision, concepts, homes, (before, themes.filed(tx.as_of(last))), encode)
    ended = evidence.any_concepts(tx, (key for key, each in before.items() if each.is_live and key not in live))
    changed = reads.labelled_after(tx, last) | {each.merged_into for each in ended.values()}
    for each in concepts:
        is_resized = each.id not in before or _size(each.messages) != _size(before[each.id].messages)
        if (is_resized or each.id in changed) and not each.pinned and each.seed is None:
            revision.check_title(each.id, encode)
    in_use = {*homes.values(), *(filed[each.id].theme_id for each in concepts if each.id in filed)}
    change.filings |= {key: None for key, each in filed.items() if each.theme_id not in in_use}
    revision.finish()
    _point_residuals(revision, [each for each in concepts if change.concepts.get(each.id, each).is_live], filed)
    return change


def _sorted(
    revision: Revision, concepts: Sequence[ConceptRow], groups: Indices, filed: Mapping[int, Filing]
) -> tuple[dict[int, int], list[ProposalRow]]:
    """Files the new concepts. Returns the theme that each belongs in, and the proposals that would put it there."""
    tx, change = revision.tx, revision.change
    known, last = themes.rows(tx), themes.last_id(tx)
    of_group, merges = heirs(concepts, groups, filed, {key for key, each in known.items() if each.pinned})
    why = "Their concepts talk about the same thing."
    found = [ProposalRow(Action.MERGE_THEMES, why, theme_id=key, target_theme_id=into) for key, into in merges.items()]
    homes = {}
    for concept, group in zip(concepts, groups.tolist(), strict=True):
        now = filed.get(concept.id)
        if group not in of_group and not (now and now.pinned):
            of_group[group] = last = last + 1
            change.themes[of_group[group]] = ThemeRow(of_group[group])
        homes[concept.id] = home = now.theme_id if now and now.pinned else of_group[group]
        if not now:
            change.filings[concept.id] = Filing(home)
        elif not now.pinned and home != merges.get(now.theme_id, now.theme_id):
            why = "It is closer to that theme's concepts than to those of its own."
            move = ProposalRow(Action.MOVE_TO_THEME, why, concept.id, spans=concept.spans)
            found.insert(0, replace(move, theme_id=now.theme_id, target_theme_id=home))
    return homes, found


def _unheard(tx: Transaction, found: Sequence[ProposalRow]) -> Iterator[ProposalRow]:
    """Leave out what is open already, and what a person has refused."""

    def subject(each: ProposalRow) -> object:
        return (each.concept_id, each.theme_id) if each.concept_id else frozenset((each.theme_id, each.target_theme_id))

    earlier = proposals.of_action(tx, *ON_THEMES) if found else ()
    heard = {subject(each) for each in earlier if each.state in (Decision.OPEN, Decision.REJECTED, Decision.UNDONE)}
    return (each for each in found if subject(each) not in heard)


def _title_themes(
    revision: Revision,
    concepts: Sequence[ConceptRow],
    homes: Mapping[int, int],
    earlier: tuple[Mapping[int, ConceptRow], Mapping[int, Filing]],
    encode: Encode,
) -> None:
    """The largest chooses first, so that no two have one title."""
    tx, under, sizes = revision.tx, defaultdict(list), defaultdict[int, int](int)
    for each in (each for each in concepts if each.id in homes):
        under[homes[each.id]].append(each)
    for key, filing in earlier[1].items():
        sizes[filing.theme_id] += earlier[0][key].messages
    current, now = themes.titles(tx), {key: sum(each.messages for each in own) for key, own in under.items()}
    kept = {
        key: terms(title.text)
        for key, title in current.items()
        if not title.event_id or (key in now and _size(now[key]) == _size(sizes[key]))
    }
    taken = {kept[key] for key in kept.keys() & now.keys()}
    for key in sorted(now.keys() - kept.keys(), key=lambda key: (-now[key], key)):
        shares = {each.id: math.ceil(_TITLED_FROM * each.messages / max(now[key], 1)) for each in under[key]}
        spans = [span for concept_id, count in shares.items() for span in evidence.of_concept(tx, concept_id, count)]
        revision.change.theme_titles[key] = found = list(titles_of(spans, revision.space, encode, taken))
        taken.update(terms(each.text) for each in found[:1])


def _point_residuals(revision: Revision, concepts: Sequence[ConceptRow], filed: Mapping[int, Filing]) -> None:
    """A span with no concept is counted in the theme of its nearest, which may be one that has been made since."""
    tx, change, space = revision.tx, revision.change, revision.space
    if not concepts:
        return
    homes = {key: each.theme_id for key, each in {**filed, **change.filings}.items() if each}
    centres = space.centres(concepts)
    for some in chunks(evidence.unmatched_vectors(tx, _RESIDUALS), 1_000):
        fits = space.place(unpack([vector for _, _, vector in some])) @ centres.T
        for (was, is_main, _), at, fit in zip(some, fits.argmax(1).tolist(), fits.max(1).tolist(), strict=True):
            now, least = was._replace(nearest_id=concepts[at].id, score=round(fit, 3)), themes.LEAST_FIT[is_main]
            old, new = (homes.get(it.nearest_id or 0) if (it.score or 0) >= least else None for it in (was, now))
            if old != new:
                change.placements[was.key] = now


def _size(messages: int) -> int:
    """A title is looked at again each time that what it stands for doubles or halves."""
    return messages.bit_length()
