"""Annotation rounds in Doccano, and the labelled sentences that come of them."""

from diatom.annotation.imports import read_annotations
from diatom.annotation.rounds import Round
from diatom.annotation.sentences import read_sentences
from diatom.annotation.votes import LABELS, Annotations

__all__ = ["LABELS", "Annotations", "Round", "read_annotations", "read_sentences"]
