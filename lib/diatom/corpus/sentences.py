"""Where sentences begin and end, as offsets into the text as it was given.

Reviews are often in lower case, so a stop ends a sentence unless there is a reason why not.
"""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from diatom.corpus.non_review_text import blank_non_review_text_except_html
from diatom.corpus.text import INLINE_TAG, LINE_BREAK, in_address, word_set

# A line break ends a sentence, unless the next line goes on in lower case.
_BREAK = re.compile(rf"(?=[<&\\_\n\r\t\u2029])(?:{LINE_BREAK}|\t\t|\u2029|\r?\n(?![ \t]*[a-z]))")
_SURE_STOPS = "。！？｡؟।॥۔"  # no abbreviation or number has one
_STOPS = ".!?…．" + _SURE_STOPS
_EMOJI = "\u2600-\u27bf\u2b50\U0001f000-\U0001faff"
# What stays with the sentence before it: quotes however written, brackets, emoji and smileys.
_CLOSER = (
    r"""\\?["'](?![^\W\d_])|[”’»」』）】]| ?[)\]]"""
    r"|&(?:amp;)*(?:quot|apos|r[sd]quo|#0?3[49]|#x2[27]);"
    rf"|â€[\x9d™]|(?=</){INLINE_TAG}| ?[{_EMOJI}]|[\ufe0f\u200d]| ?[:;]-?[()DP](?!\w)"
)
_CANDIDATE = re.compile(
    rf"(?P<first>[<{_STOPS}{_EMOJI}])(?:(?<=<)[^<>]{{1,550}}>"
    rf"|(?<!<)(?P<more>(?: ?[{_STOPS}])*+)(?P<closers>(?:{_CLOSER})*+))"
)
_SPACE = r"(?:[\s\u200b\ufeff]|&nbsp;|&#160;)"
_NEXT = re.compile(rf"(?P<space>{_SPACE}*+)(?:&\w+;|[\"'“‘(¿¡*-]){{0,3}}(?P<word>\w*)(?P<dot>\.?)")
# Matched on reversed text. The t of isn't and the 4 of 3/4 are not words of their own.
_PREVIOUS = re.compile(r" ?([^\W\d_](?:\.[^\W\d_]{1,2})+\b|[\w'’´`;/-]+)")
_LOOK_BACK = 16  # characters: more than any abbreviation has
_LIST_NUMBER = re.compile(r"\W*(?:\d{1,2} ?\.)?\W*")
_WORD = re.compile(r"\w")

# Abbreviations, by what may follow them within a sentence: anything,
_LEADING = word_set(
    """mr mrs messrs dr prof rev sgt capt lt col cpl mme mlle sra srta dra vs e.g eg i.e ie cf viz
    approx appx aprox esp incl excl feat z.b d.h bzw ca evtl ggf inkl vgl sog p.ex p.ej"""
)
# a number,
_NUMBERED = word_set(
    """no nos nr num vol vols pt pp ch chap ep fig ver rm apt tel ext est rs jan feb mar apr jun jul
    aug sep sept oct nov dec"""
)
# a name,
_NAMING = word_set("st ms mt ft jr sr gen gov sen bros ph.d")
# or a word in lower case.
_TRAILING = word_set(
    """etc ect inc ltd co corp dept ave blvd rd hr hrs min mins sec secs yr yrs oz lb lbs sq avg
    misc vol usw a.m p.m"""
)
# With a capital, these begin a sentence and not a name.
_OPENERS = word_set(
    """The This That These There It Its I We He She They You My Our His Her A An But And So If
    When What However Not Very Also Please"""
)
# Languages that write "3rd" as "3.".
_ORDINAL_STOP = word_set("cs da de et fi hr hu is lv nb pl sk sl sr tr")


def sentence_spans(text: str, language: str = "en") -> list[tuple[int, int]]:
    """The start and end of each sentence in `text`, without the space around it.

    Only space, line breaks and non-review text lie between sentences, and no entity or tag is cut.
    """
    spans, text = [], blank_non_review_text_except_html(text)
    edges = [0, *chain.from_iterable(m.span() for m in _BREAK.finditer(text)), len(text)]
    for first, last in zip(edges[::2], edges[1::2], strict=True):
        line = text[first:last]
        for start, end in pairwise([0, *_cuts(line, language), len(line)]):
            if sentence := line[start:end].strip():
                start = first + line.index(sentence, start)
                spans.append((start, start + len(sentence)))
    return spans


def _cuts(line: str, language: str) -> Iterator[int]:
    """The ends of all but the last sentence. Punctuation or a list's number alone is none."""
    start = 0
    for stop in _CANDIDATE.finditer(line):
        if stop["first"] == "<" or not _ends_sentence(stop, language):
            continue
        if not _WORD.search(line, stop.end()):
            return
        if not _LIST_NUMBER.fullmatch(line, max(start, stop.start() - _LOOK_BACK), stop.end()):
            yield (start := stop.end())


def _ends_sentence(stop: re.Match[str], language: str) -> bool:
    line, marks = stop.string, stop["first"] + stop["more"]
    if marks[-1] in _SURE_STOPS:
        return True
    following = _NEXT.match(line, stop.end())
    assert following, "Every part of the pattern is optional."
    word = following["word"]
    opens = word in _OPENERS and not following["dot"]
    if marks[-1] not in _STOPS:  # an emoji
        return opens
    is_glued = not following["space"] and not stop["closers"]
    if is_glued and (not word[:1].isalpha() or in_address(line, stop.start())):
        return False
    if not following["space"] and not word:
        return False
    if "!" in marks or "?" in marks:  # but not in: "Why?" he asks
        return not (word[:1].islower() and stop["closers"][:1] in tuple("\"'”’»)&"))
    if len(marks) > 1 or marks == "…":
        return word[:1].isupper()
    if is_glued and len(word) == 1 and following["dot"]:
        return False

    previous = _word_before(line, stop.start())
    short = previous.lower()
    if short in _LEADING or (short in _NUMBERED and word[:1].isdigit()):
        return False
    if short in _TRAILING:
        return word[:1].isupper()
    is_initial = len(short) == 1 and short.lower() != short.upper() and previous != "I"
    if is_initial or short in _NAMING or "." in short:
        return opens and not (is_glued and len(word) == 1)
    return not (language in _ORDINAL_STOP and short.isdigit() and len(short) <= 2)


def _word_before(line: str, at: int) -> str:
    """With the stops inside it, if it is an abbreviation such as U.S or e.g."""
    found = _PREVIOUS.match(line[max(at - _LOOK_BACK, 0) : at][::-1])
    return found[1][::-1].lstrip("'-") if found else ""
