"""What the columns of reviews, plots and items are usually called, and what they hold."""

import re
from typing import Any

from diatom.corpus import dates, labels, ratings
from diatom.corpus.column_names import (
    CONTAINER_PREFIX,
    ITEM_WORDS,
    PERSON_WORDS,
    REPLY_WORDS,
    list_name_keys,
)
from diatom.corpus.columns import Column, Role, is_question
from diatom.corpus.headers import FIGURES
from diatom.corpus.privacy import has_contact

_MOST = 0.8  # a column is of a kind if this share of its cells is
_PROSE_WORDS, _PROSE_LETTERS = 4, 12  # a cell's mean; letters, for scripts without spaces
_MIN_ANSWER_WORDS = 2  # on average, under a question that asks for free text
_ITEM_LEVEL_SHARE = 0.9  # of the items, which have one value each in a column about the item
_MAX_MEAN_REVIEWS_PER_USER = 15  # in a column that is only guessed to identify reviewers
_LONGEST_ITEM_NAME = 40  # words; a shop's product names run long

_ITEM_ID = "item_id asin movie_id film_id imdb_id book_id product_id business_id beer_id"
_ITEM_NAME = "movie film book product movie_name movie_title film_title book_title product_name"
_MAY_BE_RATED = rf"(?!item$)({ITEM_WORDS})"
OTHER_ITEM_ID = rf"({ITEM_WORDS})(id|code|number|no|key)|parentasin|asins|sku|isbn(13)?|packagename"
ANY_ITEM_NAME = rf"({ITEM_WORDS})(name|title|displayname)?|nameof(the)?({ITEM_WORDS})"
CONTAINER_NAME = rf"{CONTAINER_PREFIX}(name|title|displayname|locationname)"
_TEXT = (
    r"(customer|user|guest|client|verified|full|original|raw|translated|detailed|your)?"
    r"(reviews?|comments?|feedback|opinions?|tweets?|verbatims?|text)"
    r"(text|body|content|description|details?|comments?|message|full)?"
)
#: Prose that is not the review: its title, the owner's reply, or what is said of the item.
_NOT_THE_REVIEW = re.compile(
    rf"{REPLY_WORDS}|^{CONTAINER_PREFIX}|answer|title|head|summary|subject|name|address|location|"
    rf"url|link|tags|categor|plot|synopsis|about|({ITEM_WORDS})(description|details|info)|"
    rf"^({ITEM_WORDS})$"
)
_OPEN_QUESTION = re.compile(r"comment|feedback|why|tellus|think|anythingelse|describe|reason")
_ASKS_FOR_CONTACT = re.compile(r"yourname|fullname|address|e?mail|phone")
_REVIEWER_COLUMNS = (
    rf"({PERSON_WORDS})(id|uid|steamid)",
    rf"({PERSON_WORDS})email(address)?|emailaddress",
    rf"({PERSON_WORDS})(user|nick|display|full)?name|(nick|profile)name|author|reviewedby",
)
_TITLE = r"(reviews?|comment)?(title|headline|header|heading|summary|subject)"
_SIDE_SUFFIX = r"(reviews?|comments?|feedback|text|points|aspects)?"
_PROS = (
    rf"(reviews?)?(pros?|positives?|advantages?|likes?|liked|strengths|benefitsreview){_SIDE_SUFFIX}"
    r"|what(did|do)?you(most)?(liked?|loved?|enjoy(ed)?)(?!.*(least|dislike|not|improv|to[a-z]))\w*"
    r"|what(went|didwedo|dowedo|workedwell)(well)?|thegood"
)
_CONS = (
    rf"(reviews?)?(cons?|negatives?|disadvantages?|dislikes?|disliked|weaknesses){_SIDE_SUFFIX}"
    r"|what(did|do)?you(most)?(disliked?|notlike|like(the)?least)\w*|what(didnt|dont)youlike\w*"
    r"|(what|how)(could|can|should)(we|be)(improved?|dobetter|better)\w*|whatwentwrong|thebad"
)
_REPLY = (
    r"(owners?|management|manager|developer|company|business|hotel|seller|reviews?)?"
    r"(reply|replies|response)(from(the)?owner)?(text|content|message|comment|body)?"
    r"|\w*developercommenttext"
)
_RATING = (
    r"(overall|reviews?|reviewer|reviewrating|user|customer|guest|your|my|given|star|num|"
    r"numberof|im)?"
    r"(rating|rate|score|stars?)(value|given|overall)?((outof|1|0|1to|0to)?\d{1,3})?"
)
_RATE = r"(q\d+)?(overall|please)?(onascale\w{0,20}?)?(how(would|do|did)you|please)?rate"
_SATISFIED = r"(q\d+)?(overall)?(onascale\w{0,20}?)?how(satisfied|happy)(are|were)you"
#: Survey questions that ask for a rating. One about the whole precedes one about a part.
_RATING_QUESTIONS = (
    rf"{_RATE}(us|it|\w*overall\w*|(your|the|our|this)(experience|stay|visit|{ITEM_WORDS})\w*)"
    rf"(overall|today)?|{_SATISFIED}(overall|withus)?|csat(score)?|"
    r"howmanystars\w*|(overall|customer)?satisfaction"
    r"(score|rating)?",
    ratings.NPS_NAME.pattern,
    ratings.NPS_QUESTION.pattern,
    rf"{_RATE}(your|the|our|this)\w+|{_SATISFIED}\w+|howwas(it|your\w+)",
)
_WRITTEN = (
    r"(review(s|ed)?|comment|post(ed)?|publish(ed)?|creat(ed?|ion)|submi(tted|ssion)|written)"
)
_WHEN = r"(date|time|datetime|timestamp|dateandtime|at|on)(utc|gmt|ms)?"
_DATES = (
    r"(reviews?)?date|dateofreview",
    r"published(date|at|atdate)",
    rf"unixreviewtime|{_WRITTEN}(date|datetime)(utc)?|date(of)?{_WRITTEN}",
    rf"{_WHEN}|(review|tweet)?{_WRITTEN}({_WHEN}|utc)?|(time|timestamp){_WRITTEN}|tweetcreated",
    r"reviewsubmitdateandtime|dateadded|day|yearmonth|month|datum|fecha|data|when",
    r"recordeddate|completiontime",
    r"enddate",
    r"start(date|time)",
    r"date(of)?(experience|stay|visit|flown|travel)|(experience|stay|visit|travel)date",
    rf"(date|last)?(updated?|modified)({_WHEN})?",
)


def is_value(cell: str) -> bool:
    """A number, a date, a link, or a word such as yes or positive: anything but a review."""
    is_link = cell.startswith(("http://", "https://")) and " " not in cell
    return is_link or bool(FIGURES.fullmatch(cell)) or labels.strength(cell[:40]) is not None


def holds_words(column: Column) -> bool:
    return bool(column.sample) and column.share(is_value) <= _MOST


def holds_dates(column: Column) -> bool:
    gaps = column.share(labels.is_gap)
    return (
        column.share(lambda cell: dates.is_date(cell) or dates.is_relative_date(cell))
        >= _MOST * (1 - gaps)
        > 0
    )


def holds_items(column: Column) -> bool:
    """Not a mark for the hotel's restaurant, nor a yes for a business trip."""
    if column.share(lambda cell: "@" in cell and has_contact(cell)):
        return False
    if column.key in _ITEM_NAME.split() or not re.fullmatch(_MAY_BE_RATED, column.key):
        return bool(column.sample)
    if column.share(FIGURES.fullmatch) > _MOST:
        return column.share(lambda cell: len(cell) > 2 and cell.isdigit()) > 0
    return holds_words(column) and column.mean_words <= _LONGEST_ITEM_NAME


def holds_numbers(column: Column) -> bool:
    return column.share(lambda cell: labels.is_gap(cell) or ratings.parse_cell(cell)) > _MOST


def holds_stars(column: Column) -> bool:
    return holds_numbers(column) and ratings.are_stars(column.values, column.name)


def is_item_level(column: Column, item: Column | None) -> bool:
    """Return whether `column` has one value for each item, although items have several rows."""
    if item is None or not (column.is_flat and item.is_flat):
        return False
    by_item = column.values.dropna().groupby(item.values)
    value_counts = by_item.nunique()[by_item.size() > 1]
    return len(value_counts) > 0 and (value_counts == 1).mean() >= _ITEM_LEVEL_SHARE


def _has_fractions(column: Column) -> bool:
    """Return whether many ratings are neither whole nor half stars, as an average is."""
    parsed = map(ratings.parse_cell, column.sample)
    return sum(bool(rating and rating[0] % 0.5) for rating in parsed) > len(column.sample) / 4


def is_item_average(column: Column, item: Column | None) -> bool:
    return _has_fractions(column) and is_item_level(column, item)


def _varies_by_review(column: Column, item: Column | None) -> bool:
    is_constant = len(column.sample) > 1 and len(set(column.sample)) == 1
    return not (is_constant or _has_fractions(column) or is_item_level(column, item))


def _holds_titles(column: Column) -> bool:
    return bool(column.sample) and column.share(FIGURES.fullmatch) <= _MOST


def _is_review_title(column: Column, item: Column | None) -> bool:
    """A bare title or summary that repeats is an item's, unless the item's column shows not."""
    if is_item_level(column, item):
        return False
    has_items = item is not None and item.is_flat and item.values.duplicated().any()
    is_ambiguous = column.key in ("title", "summary", "subject")
    may_repeat = not is_ambiguous or (has_items and column.key != "subject")
    return may_repeat or 2 * column.values.nunique() > column.values.count()


def _identifies_reviewers(column: Column, item: Column | None) -> bool:
    """A guessed column, such as author, may describe the item instead, as a book's author does."""
    if REVIEW_ROLES["user_id"].step(column.key) in (0, 1):
        return True
    has_many_values = _MAX_MEAN_REVIEWS_PER_USER * column.values.nunique() >= column.values.count()
    return has_many_values and not is_item_level(column, item)


def _holds_verdicts(column: Column) -> bool:
    found = {cell for cell in column.values.dropna().unique() if not labels.is_gap(cell)}
    return found == {"0", "1"} or (len(found) > 1 and None not in map(labels.strength, found))


def _holds_review_ids(column: Column) -> bool:
    """A column called id that mostly repeats itself is the item's or the user's."""
    return 2 * column.values.nunique() >= column.values.count()


def reads_as_reviews(column: Column) -> bool:
    exclusion = _ASKS_FOR_CONTACT if is_question(column.name) else _NOT_THE_REVIEW
    if exclusion.search(column.key) or not holds_words(column) or holds_dates(column):
        return False
    if is_question(column.name) and _OPEN_QUESTION.search(column.key):
        return column.mean_words >= _MIN_ANSWER_WORDS
    unspaced = column.share(lambda cell: len(cell) >= _PROSE_LETTERS and min(cell) > "\u2e80")
    is_long = column.mean_words >= _PROSE_WORDS or unspaced > 1 - _MOST
    return is_long and 2 * len(set(column.sample)) > len(column.sample)


def _may_hold_reviews(column: Column) -> bool:
    """Return whether `column` has a vague name for a text, or holds a question's short answers."""
    if not is_question(column.name):
        return bool({"description", "message", "snippet"} & set(list_name_keys(column.name)))
    has_answers = holds_words(column) and column.mean_words >= _MIN_ANSWER_WORDS
    return has_answers and not (_ASKS_FOR_CONTACT.search(column.key) or holds_dates(column))


_SIDE: dict[str, Any] = {"fits": holds_words, "replaces": "text", "part_of": "text"}
REVIEW_ROLES = {
    "review_id": Role(
        "review_id", "id", guesses=["responseid", "respondentid"], fits=_holds_review_ids
    ),
    "text": Role(
        "text review review_text review_body review_content",
        "body content comment comments reviews feedback",
        required=True,
        guesses=[_TEXT, "tokens"],
        fits=holds_words,
        resembles=reads_as_reviews,
        last_resort=_may_hold_reviews,
    ),
    "title": Role(guesses=[_TITLE], fits=_holds_titles, accepts=_is_review_title, part_of="text"),
    "pros": Role("pros positive_review", guesses=[_PROS], **_SIDE),
    "cons": Role("cons negative_review", guesses=[_CONS], **_SIDE),
    "reply": Role(guesses=[_REPLY], fits=holds_words),
    "split": Role("split"),
    "item_id": Role(
        _ITEM_ID,
        f"item {_ITEM_NAME}",
        guesses=[OTHER_ITEM_ID, ANY_ITEM_NAME, CONTAINER_NAME, f"{CONTAINER_PREFIX}id"],
        fits=holds_items,
    ),
    "item_name": Role(),  # found beside the item's id, by `extras`
    "user_id": Role(
        "user_id reviewer_id customer_id author_id",
        "user reviewer username consumer_id",
        guesses=_REVIEWER_COLUMNS,
        accepts=_identifies_reviewers,
    ),
    "rating": Role(
        "rating stars overall star_rating review_rating",
        "score ratings",
        guesses=[_RATING, "review", *_RATING_QUESTIONS],
        fits=holds_stars,
        accepts=lambda column, item: not is_item_average(column, item),
        prefers=_varies_by_review,
    ),
    "label": Role(
        "label sentiment polarity sentiment_label",
        guesses=[
            r"\w+sentiment",
            r"liked|votedup|(is|would)?recommend(ed|ation)?(ind)?",
            *_RATING_QUESTIONS,
        ],
        fits=_holds_verdicts,
        unless="rating",
    ),
    "date": Role(
        guesses=_DATES,
        fits=holds_dates,
        components=[rf"{_WRITTEN}?{unit}" for unit in ("year", "month", "day")],
    ),
}
#: The roles that are columns of `Corpus.reviews`, in their order there.
STORED_ROLES = [role for role in REVIEW_ROLES if role not in ("title", "pros", "cons", "reply")]
PLOT_ROLES = {
    "item_id": Role(_ITEM_ID, "id item"),
    "title": Role("title", f"name {_ITEM_NAME}"),
    "plot": Role(
        "plot synopsis plot_synopsis plot_summary",
        required=True,
        guesses=[
            "summary|description|overview|text|tokens"
        ],  # which a sheet of reviews may have too
    ),
}
ITEM_ROLES = {
    "item_id": Role(_ITEM_ID, "id item", required=True, guesses=[OTHER_ITEM_ID]),
    "title": Role(f"name {_ITEM_NAME}", "title", guesses=[ANY_ITEM_NAME]),
    "genre": Role("genre style category"),
}
