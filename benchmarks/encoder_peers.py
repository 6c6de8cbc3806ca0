"""BERTopic, FASTopic and KeyNMF, for quality.py: `encoder_peers.py FOLDER NAME TOPICS SEED`.

They need an environment of their own, as docs/results-topics.md says, so this imports nothing of
the kit.
FOLDER/reviews.json gives the training reviews' texts, their terms and the vocabulary. The result
is FOLDER/weights.npy, topics by vocabulary.
"""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sklearn.feature_extraction.text import CountVectorizer

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"  # the default of all three


def main(folder: Path, name: str, n_topics: int, seed: int) -> None:
    given = json.loads((folder / "reviews.json").read_text("utf-8"))
    documents, vocabulary = [" ".join(terms) for terms in given["terms"]], given["vocabulary"]
    encoder, kept = SentenceTransformer(ENCODER, device="cpu"), folder / "vectors.npy"
    if not kept.exists():
        np.save(kept, encoder.encode(given["texts"]))
    vectors, counter = np.load(kept), CountVectorizer(analyzer=str.split)
    torch.manual_seed(seed)
    if name == "BERTopic":
        from bertopic import BERTopic
        from umap import UMAP

        umap = UMAP(n_components=5, min_dist=0, metric="cosine", random_state=seed)  # its own
        # One more, for the reviews that it sets aside as outliers.
        model = BERTopic(umap_model=umap, vectorizer_model=counter, nr_topics=n_topics + 1)
        model.language = None  # or it strips the underscores out of phrases
        model.fit(documents, vectors)
        weights = model.c_tf_idf_.toarray()[int(-1 in model.topics_) :]
        words = model.vectorizer_model.get_feature_names_out()
    elif name == "FASTopic":
        from fastopic import FASTopic

        counts, words = counter.fit_transform(documents), counter.get_feature_names_out()
        ready = SimpleNamespace(preprocess=lambda _: {"train_bow": counts, "vocab": list(words)})
        model = FASTopic(n_topics, ready, device="cpu", doc_embed_model=encoder)
        model.fit_transform(documents, preset_doc_embeddings=vectors)
        weights = model.get_beta()
    else:
        from turftopic import KeyNMF

        model = KeyNMF(n_topics, encoder=encoder, vectorizer=counter, random_state=seed)
        model.fit(documents, embeddings=vectors)
        weights, words = model.components_, model.get_vocab()
    table = np.zeros((len(weights), len(vocabulary)))
    table[:, [vocabulary.index(word) for word in words]] = weights
    np.save(folder / "weights.npy", table)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
