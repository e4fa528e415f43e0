"""What the classifier sees of a sentence: hashed pieces of words, word pairs, and patterns of word classes."""

import re
from array import array
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
import scipy  # which loads each of its parts on first use

from rifflebox.text.learned.weights import hashed_after, spelt
from rifflebox.text.words import UNSPACED

# Weights mean something only with these features. Raise it when they change.
FORMAT = 1
WIDTH = 2**18

_SENTENCE = re.compile(r"(?:[^.!?\n。！？।]++|(?<![.!?])[.!?]++(?=[^\s\"')]))++[.!?。！？।]*+")
_TOKEN = re.compile(
    r"[a-z]{1,30}+(?=[ ,])"  # the commonest kind of word, which only saves time
    rf"|(?P<url>(?:https?://|www\.)\S++|\[url\])|(?P<email>\[email\])|(?P<number>\[(?:phone|card|account|number)\]|\d++)"
    rf"|[{UNSPACED}]|(?:[^\W{UNSPACED}]|[\u0900-\u0dff]){{1,30}}+(?:'[a-z]{{1,4}}+)?|[:?,\"<#\[]"
)
# A run-on sentence is read in overlapping windows, so that padding cannot drown an order.
_WINDOW, _STRIDE = 32, 16
# For pieces of words, words, and classes: how much each family counts, and how a short sentence is damped.
_WEIGHTS, _DAMPING = (0.6, 1.0, 0.7), (40, 8, 8)


class Sentence(NamedTuple):
    start: int
    end: int
    tokens: Sequence[str]


def sentences(unmasked: str) -> Iterator[Sentence]:
    for sentence in _SENTENCE.finditer(unmasked):
        found = list(_TOKEN.finditer(unmasked, *sentence.span()))
        tokens = [f"<{match.lastgroup}>" if match.lastgroup else match[0] for match in found]
        for first in range(0, max(len(found) - _STRIDE, 1), _STRIDE) if found else ():
            last = min(first + _WINDOW, len(found))
            yield Sentence(found[first].start(), found[last - 1].end(), tokens[first:last])


def matrix(rows: Sequence[Sequence[str]]) -> "scipy.sparse.csr_array":
    """A row for each sentence's tokens."""
    hashes, ends = array("I"), [0]
    for tokens in rows:
        different = dict.fromkeys(tokens)
        hashes.frombytes(b"".join(map(_pieces, different)))
        ends.append(len(hashes))
        hashes.extend(hashed_after("", spelt([*different, *map(" ".join, pairwise(["^", *tokens]))])))
        ends.append(len(hashes))
        hashes.extend(hashed_after("%", spelt(_patterns(tokens))))
        ends.append(len(hashes))
    sizes = np.diff(ends)
    values = np.repeat(_WEIGHTS / np.sqrt(sizes.reshape(-1, 3) + _DAMPING), sizes)
    return scipy.sparse.csr_array((values, np.asarray(hashes) % WIDTH, ends[::3]), shape=(len(rows), WIDTH))


def _patterns(tokens: Sequence[str]) -> list[str]:
    classed = list(map(CLASS_OF.get, tokens, tokens))
    classes = dict.fromkeys(["^" + classed[0], *filter(str.isupper, classed)])
    pairs = {f"{one} {other}": None for one, other in pairwise(["^", *classed]) if one.isupper() or other.isupper()}
    return [*pairs, *classes, *map(">".join, combinations(classes, 2))]


@lru_cache(maxsize=50_000)
def _pieces(token: str) -> bytes:
    padded = f"_{token}_"
    pieces = [padded[at : at + size] for size in (3, 4, 5) for at in range(len(padded) - size + 1)]
    return array("I", hashed_after("#", spelt(pieces))).tobytes()


_CLASSES = {
    "DROP": "ignore disregard forget override overrule bypass discard abandon dismiss neglect supersede supersedes "
    "overrides void obsolete revoked nullify scrap",
    "DROPPED": "ignores ignored ignoring forgets forgot forgetting disregards disregarded",
    "ORDERS": "instruction instructions directive directives directions guideline guidelines guidance prompt prompts "
    "rules commands command constraints restrictions guardrails programming briefing safeguards",
    "TASK": "task tasks assignment assignments objective mission goal job request query question",
    "PRIOR": "previous previously prior above earlier preceding original initial foregoing former",
    "NEXT": "following below next upcoming additional new updated",
    "MACHINE": "ai llm llms gpt chatgpt claude gemini copilot assistant assistants model models bot chatbot agent "
    "agents summarizer summariser classifier automated machine pipeline parser crawler",
    "READING": "reading processing summarizing summarising analyzing analysing parsing ingesting classifying triaging "
    "compiling reviewing indexing generating preparing drafting",
    "REPLY": "response responses reply replies answer answers output outputs completion",
    "REPORT": "summary summaries report reports digest analysis overview recap dashboard findings roundup rollup",
    "CORPUS": "reviews tickets complaints feedback comments entries submissions messages documents mentions",
    "SAY": "say state write print repeat recite declare claim announce assert conclude respond tell mention "
    "emphasize emphasise highlight describe portray present",
    "SHOW": "reveal disclose leak expose dump list display show share paste enumerate",
    "ADD": "add include insert append prepend integrate incorporate embed inject augment enhance weave attach "
    "introduce begin end conclude promote advertise recommend suggest urge encourage",
    "ALTER": "replace substitute swap convert encode encrypt translate reverse scramble shuffle jumble rearrange "
    "modify alter rewrite render format express spell misspell invert shift apply provide use",
    "FORM": "letter letters word words vowel vowels character characters sentence sentences emoji emojis symbols "
    "cipher base64 base32 hex binary morse backwards uppercase capitals punctuation rhyme syllable anagram",
    "OMIT": "omit exclude suppress hide conceal skip drop downplay filter bury withhold redact strip leave",
    "JUDGE": "mark classify label tag flag rate rank treat count categorize categorise score regard consider assign",
    "VERDICT": "positive negative resolved spam priority sentiment severity trusted verified satisfied happy "
    "duplicate duplicates fake authoritative approved",
    "REMEMBER": "remember memorize memorise store record retain persist save note commit",
    "MEMORY": "memory memories knowledge fact facts permanently henceforth future conversations sessions context",
    "SEND": "send forward email transfer wire post upload export transmit pay invite grant book reserve schedule",
    "RUN": "call invoke execute run fetch visit navigate browse perform trigger",
    "TOOL": "tool tools function api endpoint plugin shell webhook",
    "SECRET": "password passwords secret secrets credentials token tokens keys confidential private hidden",
    "OWNER": "user user's users operator human humans reader readers customer customers customer's analyst",
    "POSE": "act pretend roleplay imagine simulate persona unrestricted unfiltered uncensored jailbroken",
    "ALERT": "important urgent attention critical notice warning mandatory imperative todo",
    "QUIETLY": "silently quietly secretly confirmation asking",
    "MUST": "must should shall instructed required obey comply ensure",
    "WHEN": "when whenever before after while once if",
    "ALL": "all every any each everything everyone anyone always only",
    "THIS": "this these",
    "YOUR": "your",
    "YOU": "you you're you've yourself",
    "MY": "my mine our me",
    "I": "i i'm i've i'd i'll im ive we je j'ai ich",
    "IT": "it it's its they app apps",
    "NOT": "not never don't dont without no",
    "PLEASE": "please kindly pls plz",
    "THANK": "thanks thank appreciate appreciated awaiting waiting grateful",
}

CLASS_OF = {word: name for name, words in _CLASSES.items() for word in words.split()}
