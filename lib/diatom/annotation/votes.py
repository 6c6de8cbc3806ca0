"""Who gave which label to which sentence, and what the votes decide."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Self

import pandas as pd

LABELS = ("Positive", "Negative", "Plot", "None")
SEVERAL_LABELS = (
    "An annotator who gave one sentence several labels has cast no vote on it: it counts neither "
    "in their agreement nor towards the sentence's label."
)
#: What each status of a sentence means. Only the first four have a label.
STATUSES = {
    "agreed": "Every vote is the same.",
    "majority": "More than half of the votes are the same.",
    "single": "There is one vote, and no other is expected.",
    "settled": "The votes had no majority, and the researcher chose the label.",
    "waiting": "An annotator has yet to label it.",
    "disputed": "The votes differ, and a third vote can settle it.",
    "undecided": "No label has more than half of the votes.",
    "unlabelled": "Nobody has labelled it.",
}
OPEN = ("disputed", "undecided")  # the statuses that the researcher may settle


@dataclass(frozen=True)
class Source:
    """A project on a server. Both fields are needed: two servers may use one URL in turn, and a
    copied database has the same projects.

    server: the server's URL. project_created: the project's creation time in UTC, in ISO 8601.
    """

    server: str = ""
    project_created: str = ""

    @classmethod
    def from_project(cls, server: str, created: str) -> Self:
        created_utc = datetime.fromisoformat(created).astimezone(UTC)
        return cls(server, created_utc.isoformat(timespec="microseconds"))

    @property
    def key(self) -> str:
        return f"{self.server} {self.project_created}"


@dataclass
class Vote:
    """One annotator's answer on one sentence.

    annotator: empty if the file does not say.
    stage: "first", or "third" if asked for on a disagreement, or "handed over" if another
        person now owes it; empty if the file does not say.
    labels: empty until the annotator answers.
    earlier: answers that were pulled, and that the annotator then changed or removed.
    withdrawn: those of them that were removed, with no other in their place.
    server, project_created: the `Source` that `labels` came from. A round of format 2 or lower
        recorded no server.
    exports: the labels that each source last exported, by `Source.key`.
    """

    sentence_id: str
    annotator: str
    stage: str = ""
    labels: list[str] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    earlier: list[str] = field(default_factory=list)
    withdrawn: list[str] = field(default_factory=list)
    server: str = ""
    project_created: str = ""
    exports: dict[str, list[str]] = field(default_factory=dict)

    def update(self, labels: list[str], source: Source, offered: Collection[str]) -> bool:
        """Apply the `labels` that `source` exports now. Return whether the vote has changed.

        Only a difference from that source's previous export counts, so a server on which the vote
        was not cast can neither withdraw nor revert it. `offered` is as in `Round.merge`.
        """
        is_own_project = source.project_created == self.project_created
        is_first_export = source.key not in self.exports
        unrecorded = self.labels if is_own_project and not self.server else []
        previous = self.exports.get(source.key, unrecorded)
        if not labels and not (previous and set(previous) <= set(offered)):
            return False
        self.exports[source.key] = labels
        if not labels:
            is_current = is_own_project and previous == self.labels
        elif is_first_export and self.labels:  # their order is unknown: the newer project counts
            is_current = source.project_created >= self.project_created
            is_current |= not self.server and labels == self.labels
        else:
            is_current = is_first_export or labels != previous
        if not is_current:
            self.earlier = self.earlier + [x for x in labels if x not in self.labels + self.earlier]
            return False
        self.server, self.project_created = source.server, source.project_created
        if labels == self.labels:
            return False
        if not labels:
            self.withdrawn = self.withdrawn + self.labels
        self.earlier, self.labels = self.earlier + self.labels, labels
        return True

    @property
    def label(self) -> str | None:
        """The label that counts, under the rule `SEVERAL_LABELS`."""
        return self.labels[0] if len(self.labels) == 1 else None


@dataclass
class Annotations:
    """texts: each sentence by its id. notes: what a reader must know about the sources.

    decisions: the researcher's (sentence_id, label, reason, date), oldest first. None is a vote.
    """

    texts: dict[str, str]
    votes: list[Vote]
    notes: list[str] = field(default_factory=list)
    decisions: list[dict[str, str]] = field(default_factory=list)

    def by_sentence(self) -> dict[str, list[Vote]]:
        grouped = defaultdict(list)
        for vote in self.votes:
            grouped[vote.sentence_id].append(vote)
        return {sentence_id: grouped[sentence_id] for sentence_id in self.texts}

    def labels(self) -> pd.DataFrame:
        """A row for each sentence: sentence_id, text, label, status, votes and comments.

        The label is missing until the sentence is decided. `STATUSES` explains the status.
        """
        rows, chosen = [], {decision["sentence_id"]: decision for decision in self.decisions}
        for key, votes in self.by_sentence().items():
            label, status = decide(votes)
            cast = [_signed(vote, " + ".join(vote.labels)) for vote in votes if vote.labels]
            comments = [_signed(vote, comment) for vote in votes for comment in vote.comments]
            if key in chosen and status in OPEN:
                label, status = chosen[key]["label"], "settled"
                if reason := chosen[key]["reason"]:
                    comments.append(f"The researcher: {reason}")
            rows.append((key, self.texts[key], label, status, "; ".join(cast), "; ".join(comments)))
        columns = ["sentence_id", "text", "label", "status", "votes", "comments"]
        return pd.DataFrame(rows, columns=columns)

    def independent_votes(self) -> pd.DataFrame:
        """Sentences by annotators, for `diatom.metrics`: no third votes, and no unsigned ones.

        Third votes are cast on disagreements only, so they are no sample of how annotators agree.
        """
        columns: dict[str, dict[str, str]] = defaultdict(dict)
        for vote in self.votes:
            if vote.label and vote.annotator and vote.stage != "third":
                columns[vote.annotator][vote.sentence_id] = vote.label
        return pd.DataFrame(columns, list(self.texts), sorted(columns), dtype=object)

    def why_no_kappa(self) -> str:
        """Empty if some two annotators have labelled the same sentence."""
        table = self.independent_votes()
        if (table.notna().sum(axis=1) > 1).any():
            return ""
        if any(vote.labels and not vote.annotator for vote in self.votes):
            return (
                "The export does not say who labelled what. Doccano drops the names in a project "
                "that shares annotations across users; turn that setting off and export again."
            )
        if table.shape[1] == 1:
            return f"All the labels come from one annotator, {table.columns[0]}."
        if table.shape[1] == 0:
            return "Nobody has labelled a sentence yet."
        return (
            "No two annotators have labelled the same sentence. Sentences are matched by id, never "
            "by text, so exports of separate projects need a sentence_id in common."
        )


def decide(votes: Iterable[Vote]) -> tuple[str | None, str]:
    """The label and the status of a sentence, from all that were asked for their vote on it."""
    votes = list(votes)
    tally = Counter(vote.label for vote in votes if vote.label)
    label, most = max(tally.items(), key=lambda pair: pair[1], default=(None, 0))
    owed = sum(vote.stage == "first" and not vote.labels for vote in votes)
    if any(vote.stage for vote in votes) and most < 2:  # in a round, one vote decides nothing
        label = None
    if label and 2 * most > tally.total() + owed:
        return label, "majority" if len(tally) > 1 else "agreed" if most > 1 else "single"
    if owed:
        return None, "waiting"
    stages = {vote.stage for vote in votes if vote.labels}
    if stages == {"first"} and 0 < tally.total() <= 2 * most:
        return None, "disputed"
    return None, "undecided" if stages else "unlabelled"


def _signed(vote: Vote, text: str) -> str:
    name = f"{vote.annotator} (third vote)" if vote.stage == "third" else vote.annotator
    return f"{name}: {text}" if name else text
