"""Reviews with their sentences coloured by tag."""

from collections.abc import Sequence

import pandas as pd
from markupsafe import Markup

from diatom.analysis.wording import with_line_breaks
from diatom.report import markup

_LONGEST = 5000  # characters of a review that are shown


def reviews(
    texts: Sequence[str], tags: pd.DataFrame, captions: Sequence[str] = (), plot: str = "Story"
) -> Markup:
    """`texts` coloured by `model.tag_sentences(texts)`. It displays in any notebook as it is.

    plot: what the key calls the tag Plot.
    """
    shown = []
    for at, text in enumerate(texts):
        pieces, done = [], 0
        for tag in tags[(tags["text_index"] == at) & (tags["start"] < _LONGEST)].itertuples():
            gap = "\n" if done and "\n" in with_line_breaks(text[done : tag.start]) else " "
            pieces.append((gap, text[tag.start : tag.end][:_LONGEST], tag.label, tag.confidence))
            done = tag.end
        caption = captions[at] if len(captions) else ""
        shown.append((caption, pieces, len(text.rstrip()) > max(done, _LONGEST)))
    return markup.render("tagged.html", reviews=shown, plot=plot)
