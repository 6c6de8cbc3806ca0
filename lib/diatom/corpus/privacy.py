"""Masking e-mail addresses and telephone numbers, and pseudonymous keys for user ids."""

import hashlib
import re
from collections.abc import Iterable

import pandas as pd

MASK_CHARACTER = "█"

# Latin letters only, since Chinese or Thai text adjoins an address with no space.
_LETTER = r"a-z0-9\u00c0-\u024f"
_EMAIL_ADDRESS = re.compile(
    rf"(?<![{_LETTER}_])[{_LETTER}_][{_LETTER}_.+%'-]{{0,63}}(?:@|＠|&#0?64;|%40| ?[(\[]at[)\]] ?)"
    rf"(?:[{_LETTER}-]{{1,63}}(?:\.| ?[(\[]dot[)\]] ?)){{1,5}}[a-z]{{2,24}}",
    re.IGNORECASE,
)
_SEPARATOR = r"[ \u00a0\u202f./\u2010-\u2015-]"
_DIGIT_GROUPS = re.compile(
    rf"(?<![A-Za-z\d$€£¥=])(?<!\d[.,:])\(?\+?\(?\d(?:(?:\)?{_SEPARATOR}?\(?|\)? [–-] )\d){{6,30}}"
    r"(?![\d%]|[,:]\d\d)"
)
_TELEPHONE_CUE = re.compile(
    r"\b(?:call\w*|phone\w*|tel\w*|text|ring|mobile|cell|whatsapp|fax|contact|reach|dial)\b\D*$",
    re.IGNORECASE,
)
_REFERENCE_CUE = re.compile(
    r"\b(?:order|invoice|ref|reference|booking|reservation|tracking|serial|isbn|ean|sku|model|"
    r"version|build|ticket|case|item)(?: (?:number|no|id|is|was))*\W{0,3}$",
    re.IGNORECASE,
)
_CUE_LENGTH = 25  # characters before a number that are searched for a cue
_YEAR = r"(?:19|20)\d\d"
# Dates, years, amounts, decimal numbers and lists of small numbers.
_OTHER_NUMBER = re.compile(
    rf"(?:(?:{_YEAR}([./-])\d\d?\1\d\d?|\d\d?([./-])\d\d?\2(?:{_YEAR}|\d\d)|{_YEAR})(?:\W+|$))+"
    r"(?:\d\d?)?|[1-9]\d{0,2}(?:[ .]\d{3})*[ .]000|\d+\.\d+|[1-9]\d*00 ?[–-] ?\d+00"
    r"|.*\b\d\d?(?:\.\d)?/\d\d?\b.*|(?:\d\W+){3,}[\d\W]*|[1-9]\d{0,2}(?:\.\d{1,3}){3}"
)
# Telephone numbers have 7 to 15 digits (ITU-T E.164). A short one needs other evidence.
_MIN_UNAMBIGUOUS_DIGIT_COUNT, _MAX_DIGIT_COUNT = 9, 15
_LOCAL_NUMBER = re.compile(r"\(?[2-9]\d\d-\d{4}|\(\d+\).*")
# A fast superset of the two patterns, in the syntax of Arrow's regular expressions.
_CONTACT_PREFILTER = r"@|＠|64;|%40|[(\[][aA][tT][)\]]|[0-9０-９](?:[^\pL\n]{0,4}[0-9０-９]){6}"

_PSEUDONYM_PREFIX, _PSEUDONYM_BYTE_COUNT = "user-", 8
_PSEUDONYM = re.compile(rf"{_PSEUDONYM_PREFIX}[0-9a-f]{{{2 * _PSEUDONYM_BYTE_COUNT}}}")
# Counters, hashes and generated codes. A number of 9 to 15 digits may be a telephone number.
_OPAQUE_ID = re.compile(
    r"(?i:user|customer|cust|reviewer|guest|member|client|author|[a-z]{0,2})[-_ #]?\d{1,8}"
    r"|\d{16,}|(?i:(?=.*[a-f])(?=.*\d)[0-9a-f]{6,}(?:-[0-9a-f]{4,}){0,4})"
    r"|(?=(?:.*[A-Za-z]\d+[A-Za-z]){2}|A[A-Z]*\d+[A-Z]|.*[A-Z]{2}.*[a-z].*[A-Z]{2})[\w-]{10,}"
    rf"|{_PSEUDONYM.pattern}"
)
_MIN_OPAQUE_SHARE = 0.7  # of a column's ids, for its other long codes to count as opaque
_LONG_CODE = re.compile(r"(?=.*[A-Za-z])[\w-]{12,}")
_MAX_ID_LENGTH = 100
_ANONYMOUS = re.compile(r"anonym\w*( user)?|a google user|amazon customer|\[deleted\]|unknown")


def mask_contacts(text: str) -> str:
    """Return `text` with each character of an e-mail address or a telephone number masked."""
    text = _EMAIL_ADDRESS.sub(lambda match: MASK_CHARACTER * len(match[0]), text)
    return _DIGIT_GROUPS.sub(_mask_telephone_number, text)


def mask_contacts_in_column(texts: pd.Series) -> pd.Series:
    """`mask_contacts` for each of `texts`, of which some may be missing."""
    import pyarrow as pa
    from pyarrow import compute

    array = pa.array(texts, pa.large_string(), from_pandas=True)
    matches = compute.match_substring_regex(array, _CONTACT_PREFILTER).fill_null(False)
    if not (is_candidate := matches.to_numpy(zero_copy_only=False)).any():
        return texts
    masked = texts.copy()
    masked[is_candidate] = list(map(mask_contacts, texts[is_candidate]))
    return masked


def has_contact(text: str) -> bool:
    return mask_contacts(text) != text


def compute_pseudonym(user_id: str) -> str:
    """Return the key under which a corpus stores `user_id`, if that is a name or an address."""
    if _PSEUDONYM.fullmatch(user_id):
        return user_id
    canonical = user_id.casefold() if "@" in user_id else user_id
    digest = hashlib.blake2b(
        canonical.encode(), digest_size=_PSEUDONYM_BYTE_COUNT, person=b"diatom"
    )
    return _PSEUDONYM_PREFIX + digest.hexdigest()


def pseudonymize_user_ids(user_ids: pd.Series) -> pd.Series:
    """Replace each id that is not an opaque code by its pseudonym. "Anonymous" becomes missing."""
    distinct = user_ids.dropna().unique().tolist()
    opaque = {i for i in distinct if len(i) <= _MAX_ID_LENGTH and _OPAQUE_ID.fullmatch(i)}
    if len(opaque) >= _MIN_OPAQUE_SHARE * len(distinct):
        opaque.update(filter(_LONG_CODE.fullmatch, distinct))
    return _replace_by_pseudonyms(user_ids, (i for i in distinct if i not in opaque))


def pseudonymize_email_addresses(ids: pd.Series) -> pd.Series:
    """Replace each of `ids` that contains an e-mail address by its pseudonym."""
    addresses = (i for i in ids.dropna() if "@" in i and _EMAIL_ADDRESS.search(i))
    return _replace_by_pseudonyms(ids, addresses)


def _replace_by_pseudonyms(ids: pd.Series, personal_ids: Iterable[str]) -> pd.Series:
    keys = {
        user_id: None if _ANONYMOUS.fullmatch(user_id.casefold()) else compute_pseudonym(user_id)
        for user_id in personal_ids
    }
    return pd.Series([keys.get(i, i) for i in ids], ids.index, object) if keys else ids


def _mask_telephone_number(match: re.Match[str]) -> str:
    number = match[0]
    digit_count = sum(map(str.isdecimal, number))
    context = match.string[max(match.start() - _CUE_LENGTH, 0) : match.start()]
    if "+" in number:
        is_telephone_number = True
    elif _OTHER_NUMBER.fullmatch(number.lstrip("(")) or _REFERENCE_CUE.search(context):
        is_telephone_number = False
    elif digit_count < _MIN_UNAMBIGUOUS_DIGIT_COUNT:
        is_telephone_number = bool(
            _LOCAL_NUMBER.fullmatch(number) or _TELEPHONE_CUE.search(context)
        )
    else:  # a longer run with separators may be two numbers in a row
        is_telephone_number = digit_count <= _MAX_DIGIT_COUNT or not number.isdecimal()
    if not is_telephone_number:
        return number
    # An unmatched bracket belongs to the sentence.
    prefix = "(" if number.startswith("(") and ")" not in number else ""
    return prefix + MASK_CHARACTER * (len(number) - len(prefix))
