"""Normalised column names, and the entities that a name can refer to."""

import re
from functools import lru_cache

MAX_NAME_LENGTH = 300  # characters; a longer cell is not a column name

#: Things that are reviewed. People are not listed, so they never become items by default.
ITEM_WORDS = (
    "item|product|movie|film|book|business|businessunit|beer|restaurant|hotel|app|application|"
    "game|airline|drug|medicine|company|place|venue|property|listing|course|show|series|album|"
    "podcast|wine|recipe|attraction|clothing|offering|car|vehicle|employer|firm|anime|bank|"
    "insurer|carrier|retailer|supermarket|university|college|school|hospital|clinic|pharmacy|gym|"
    "cafe|hostel|resort|airport|museum|tour|software|website|organi[sz]ation|institution"
)
PERSON_WORDS = "user|reviewer|author|customer|consumer|guest|client|respondent|member|patient"
REPLY_WORDS = "repl[yi]|respon[sd]e|developercomment|ownercomment"
#: The prefix of a field that a nested review inherits from the record that contains it.
CONTAINER_PREFIX = "container"

_ENTITY = re.compile(rf"{ITEM_WORDS}|{PERSON_WORDS}|{CONTAINER_PREFIX}|\w*(?:{REPLY_WORDS})\w*")
_VALUE_WRAPPERS = {"label", "value", "seconds", "$date", "$oid"}  # as in {"rating": {"value": 4}}
_FIELD_PATH = re.compile(r"[^\s.]+(?:\.[^\s.]+)+")
_TRAILING_REMARKS = re.compile(r"(?<=[\w?.!:])(?:\s*[(\[][^(\[]*[)\]]){1,2}\s*$")


@lru_cache(maxsize=2**12)
def normalize_name(name: str) -> str:
    """Return the key of `name`: no case, spaces, punctuation or trailing remark such as (1-5)."""
    return strip_punctuation(_TRAILING_REMARKS.sub("", name[:MAX_NAME_LENGTH]))


def strip_punctuation(name: str) -> str:
    """`normalize_name`, keeping any remark."""
    return re.sub(r"[\W_]+", "", name[:MAX_NAME_LENGTH].replace("#", "id")).casefold()


def list_name_keys(name: str) -> list[str]:
    """Return the key of `name`, then those of the suffixes of a field path, longest first.

    "attributes.body" also has the key "body". "reply.text" does not have the key "text", since
    the field belongs to another entity than the review.
    """
    keys = [normalize_name(name)]
    if len(name) <= MAX_NAME_LENGTH and _FIELD_PATH.fullmatch(name):
        segments = name.split(".")
        if segments[-1] in _VALUE_WRAPPERS:
            segments.pop()
            keys.append(normalize_name("".join(segments)))
        while len(segments) > 1 and not _ENTITY.fullmatch(normalize_name(segments.pop(0))):
            keys.append(normalize_name("".join(segments)))
    return keys
