"""What Pergola, Gui and He (2021) report for their IMDB corpus. None of this is measured here."""

from diatom.experiments.catalog import PAPER

CORPUS = "25,836 IMDB reviews of 1,131 films, in two classes"
SIZES = (25, 50, 100, 200)

#: Table 2, at each of SIZES. The paper's C_V is gensim's.
C_V = {
    "lda": (0.395, 0.387, 0.383, 0.391),
    "slda": (0.421, 0.376, 0.291, 0.288),
    "jst": (0.472, 0.526, 0.527, 0.530),
    "nvdm": (0.281, 0.284, 0.273, 0.266),
    "gsm": (0.384, 0.402, 0.410, 0.394),
    "ntm": (0.423, 0.508, 0.513, 0.523),
    "prodlda": (0.502, 0.543, 0.566, 0.558),
    "scholar": (0.550, 0.616, 0.618, 0.593),
    PAPER: (0.544, 0.639, 0.626, 0.615),
}
#: Table 2, whose figures are taken to be percentages.
UNIQUENESS = {
    "lda": (0.203, 0.301, 0.339, 0.344),
    "slda": (0.158, 0.189, 0.135, 0.146),
    "jst": (0.227, 0.268, 0.293, 0.311),
    "nvdm": (0.158, 0.302, 0.503, 0.548),
    "gsm": (0.224, 0.210, 0.397, 0.424),
    "ntm": (0.288, 0.286, 0.241, 0.235),
    "prodlda": (0.311, 0.308, 0.277, 0.292),
    "scholar": (0.284, 0.270, 0.297, 0.315),
    PAPER: (0.371, 0.381, 0.365, 0.307),
}
#: Table 3, at 50 topics.
ACCURACY = {
    "svm-tfidf": 0.672,
    "svm-lexicon": 0.683,
    "svm-lda": 0.615,
    "slda": 0.637,
    "jst": 0.639,
    "scholar": 0.645,
    PAPER: 0.726,
}
#: Table 5, at 50 topics: accuracy, C_V and uniqueness.
ABLATIONS = {
    PAPER: (0.726, 0.639, 0.381),
    "no-orthogonality": (0.723, 0.582, 0.275),
    "no-sentiment": (0.491, 0.601, 0.354),
    "neither": (0.478, 0.544, 0.254),
    "no-plot-network": (0.734, 0.603, 0.367),
}
