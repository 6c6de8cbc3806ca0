"""Sentences cut into clauses, so that each piece holds one opinion at most.

A cut falls before a word of contrast, at a semicolon, dash or ellipsis, after a short line, and at
a comma or an "and" where a new subject starts. The last of these needs English.
"""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from functools import cache

import pandas as pd

from diatom.corpus.sentences import sentence_spans

_CONTRASTS = {
    "en": r"but(?!\s+(?:also|for|not\s+least)\b)|although|(?:even\s+)?though(?=\s+\w)|however"
    r"|except|whereas|(?<=,\s)yet|(?<=,\s)while|despite|other\s+than|apart\s+from",
    "de": r"(?<=,\s)(?:aber|jedoch|doch|nur)|aber(?=\s+(?:der|die|das|leider)\b)|obwohl|allerdings",
    "es": "pero|aunque|sin embargo|excepto",
    "fr": "mais|cependant|sauf|par contre|bien que",
    "it": "ma|però|tuttavia|anche se|tranne",
    "nl": r"(?<=,\s)maar|hoewel|behalve",
    "pt": "mas|porém|embora|exceto",
    "ru": "но|хотя|однако",
    "sv": "men|fast|förutom",
}
_UNSPACED_CONTRASTS = {"zh": "但是|但|不过|不過|可是|然而", "ja": "しかし|ただし"}
# A semicolon that ends an entity, as in &amp;, or begins a smiley is no break.
_BREAK = r"(?P<entity>&[#\w;]{2,30};)|(?P<stop>;(?!-?\))|\s[-–—]+\s|--+|—|\.{2,}|…|[，；])"
_LINE = r"(?P<line>\n)"
_WRAPPED = 45  # characters; a longer line may have been broken only to fit a page
_JOINT = r"(?P<joint>(?:,\s*)?(?:\b(?:and|plus)\b|&(?=\s)))|(?P<comma>,(?!\d))"
_WORD = re.compile(r"[\u3040-\u9fff]|\w+(?:['’]\w+)?")
_VERB = re.compile(
    r"(?i)\b(?:(?P<be>is|was|are|were)|am|has|have|had|do|does|did|can|cannot|could|will|would"
    r"|should|\w+n['’]t|dont|doesnt|didnt|cant|wont|isnt|wasnt|\w{2,}[^e\W]ed|took|came|got|felt"
    r"|made|went|goes|kept|left|gave|broke|found|said|told|paid|sat|recommend|(?:take|come|get"
    r"|feel|make|keep|give|look|seem|work|love|like|hate|need)s?)\b|\w['’](?:s|re|m|ve|ll|d)\b"
)
_SUBJECT = re.compile(
    r"(?i)\s*(?:the|my|our|their|his|her|its|your|i|we|they|it|he|she|there|you|this|that|these"
    r"|everything|everyone)\b"
)
# What opens with these waits for its main clause.
_SUBORDINATE = re.compile(
    r"(?i)\W*(?:(?:and|but|so)\s+)?(?:if|when|whenever|after|before|as|since|because|for|in|on|at"
    r"|with|from|to|by|once|unless|being|having|of|like|not only|no matter|whether)\b"
)
_CONCESSION = re.compile(r"(?i)\W*(?:although|(?:even )?though|while|despite|apart from|except)\b")
# What opens with these goes on with the clause before.
_CONTINUATION = re.compile(
    r"(?i)\s*(?:which|who|whose|where|when|that|as|because|since|if|with|including|especially|such"
    r"|like|for|to|in|at|from|or|so|even|is|was|are|were|then|too|though|however)\b"
)
_IDIOM = re.compile(r"(?i)\b(?:nothing|anything|everything|all|help|none)\s+$")  # nothing but
_ANYTHING_BUT = re.compile(r"(?i)\b(is|was|are|were|been|'s)\s+anything but\b")
_DESPITE = re.compile(r"(?i)^(?:despite|in spite of)\s+")
_REQUEST = re.compile(
    r"(?i)\b(?:(?:please|pl[sz]|kindly|(?:can|could) (?:you|u)|should|needs? to"
    r"|hope (?:you|they)(?: will| can|'ll)?)\s+(?:add|fix|allow|enable|remove|improve|resolve|solve"
    r"|bring back)|could use (?:more|some|a better))\b"
)
_LOOK = 300  # characters on either side of a cut; it keeps an endless sentence quick
_COLUMNS = {"text_index": int, "sentence_index": int, "start": int, "end": int, "clause": str}


def clause_table(texts: Iterable[str], language: str = "en") -> pd.DataFrame:
    """A row for each clause: text_index, sentence_index, start, end and clause.

    sentence_index numbers the sentences of all the texts, as `Tokenizer.sentence_table` has them.
    """
    sentences = (
        (index, text, span)
        for index, text in enumerate(texts)
        for span in sentence_spans(text, language)
    )
    rows = [
        (index, number, first + start, first + end, text[first + start : first + end])
        for number, (index, text, (first, last)) in enumerate(sentences)
        for start, end in clause_spans(text[first:last], language, _column(text, first))
    ]
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def clause_spans(sentence: str, language: str = "en", column: int = 0) -> list[tuple[int, int]]:
    """The start and end of each clause. A sentence has one at least.

    column: how far along its line the sentence starts.
    """
    spans = []
    for start, end in _pieces(sentence, language, column):
        clause = sentence[start:end].strip(" \t\r\n,")
        if _WORD.search(clause):
            start = sentence.index(clause, start)
            spans.append((start, start + len(clause)))
    return spans or [(0, len(sentence))]


def opens_with_contrast(clauses: Iterable[str], language: str) -> list[bool]:
    """Whether each clause starts with a word such as "but", after which the verdict comes.

    After "although" or "despite" it is in the other clause.
    """
    cuts = (not _CONCESSION.match(clause) and _cuts(language).match(clause) for clause in clauses)
    return [bool(cut and cut["contrast"]) for cut in cuts]


def is_request(clause: str) -> bool:
    """Whether `clause` asks for a change, which is a complaint however kindly it is put."""
    return bool(_REQUEST.search(clause))


def plainly(clause: str) -> str:
    """`clause` without the two turns of phrase that make a reader reverse its sign."""
    return _DESPITE.sub("", _ANYTHING_BUT.sub(r"\1 not", clause))


def _column(text: str, at: int) -> int:
    """How far along its line a position is, up to the width of a wrapped line."""
    return len(text[max(0, at - _WRAPPED) : at].rpartition("\n")[2])


def _pieces(sentence: str, language: str, column: int) -> Iterator[tuple[int, int]]:
    cuts = [cut for cut in _cuts(language).finditer(sentence) if cut.lastgroup != "entity"]
    start, ends = 0, [*(cut.start() for cut in cuts if not cut["line"]), len(sentence)]
    for cut in cuts:
        until = ends[bisect(ends, cut.start())]
        before = sentence[max(start, cut.start() - _LOOK) : cut.start()]
        rest = sentence[cut.end() : cut.end() + _LOOK]
        if cut["contrast"]:
            needed = 1 if cut[0].lower() == "but" else 2  # "cheap but flimsy", not "It, however,"
            divides = _has(before, needed) and _has(rest, 1) and not _IDIOM.search(before)
        elif cut["stop"]:
            divides = _has(before, 2) and _has(rest, 2)
        elif cut["line"]:
            width = _column(sentence, cut.start())
            is_short = width + column * (width == cut.start()) < _WRAPPED
            divides = (
                is_short and _has(before, 2) and _has(rest, 2) and not _CONTINUATION.match(rest)
            )
        else:
            divides = _starts_anew(before, rest[: until - cut.end()], rest, cut[0] == ",")
        if divides:
            yield start, cut.start()
            start = cut.start() if cut["contrast"] else cut.end()
    yield start, len(sentence)


def _has(text: str, n_words: int) -> bool:
    return len(_WORD.split(text, n_words)) > n_words


def _starts_anew(before: str, after: str, rest: str, at_comma: bool) -> bool:
    """Whether a comma or an "and" stands between two clauses, and not within a list.

    after: the text up to the next possible cut. rest: up to the sentence's end.
    """
    is_waiting = _SUBORDINATE.match(before) and not _VERB.search(before.partition(",")[2])
    if is_waiting or _CONTINUATION.match(after):
        return False
    n_before, n_after = len(_WORD.findall(before)), len(_WORD.findall(after))
    if min(n_before, n_after) < 2 and not at_comma:
        return False
    verb = _VERB.search(after)
    if verb and at_comma and n_before >= 3 and _CONCESSION.match(before):
        return True
    if _VERB.search(before):
        has_subject = verb and verb.start() > 1 and (_SUBJECT.match(after) or verb["be"])
        return bool(has_subject) and min(n_before, n_after) >= 3
    # Notes without verbs: "great views, tiny rooms".
    is_note = not (_VERB.search(rest) or _SUBJECT.match(before) or _SUBJECT.match(after))
    return is_note and 2 <= n_before <= 4 and 2 <= n_after <= 5


@cache
def _cuts(language: str) -> re.Pattern[str]:
    words = _UNSPACED_CONTRASTS.get(language) or rf"\b(?:{_CONTRASTS.get(language, '(?!)')})\b"
    kinds = [_BREAK, _LINE, f"(?P<contrast>{words})", *[_JOINT] * (language == "en")]
    # No cut starts within a word, or at a space before one, and to see that is quick.
    guard = "" if language in _UNSPACED_CONTRASTS else r"(?!\B\w| \w)"
    return re.compile(f"{guard}(?:{'|'.join(kinds)})", re.IGNORECASE)
