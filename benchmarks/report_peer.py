"""BERTopic, and DistilBERT on each sentence: `report_peer.py REVIEWS` prints their seconds.

It runs in the environment of encoder_peers.py, and imports nothing of the kit. BERTopic is fitted
on all the reviews at its defaults. DistilBERT is timed on a random sample of the sentences, and
scaled by their tokens. It gets batches of like length, which is quicker than its default.
"""

import random
import re
import sys
import time

CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
_SAMPLE, _BATCH = 6000, 64  # sentences


def main(reviews: str) -> None:
    began = time.perf_counter()
    import pandas as pd
    from bertopic import BERTopic
    from transformers import pipeline

    texts = pd.read_csv(reviews)["text"].fillna("").tolist()
    BERTopic().fit(texts).get_topic_info()
    sentences = [s for text in texts for s in re.split(r"(?<=[.!?])\s+|\n+", text) if s.strip()]
    classify = pipeline("sentiment-analysis", CLASSIFIER, device="cpu")
    topics = time.perf_counter() - began

    def lengths(some: list[str]) -> list[int]:
        return list(map(len, classify.tokenizer(some, truncation=True)["input_ids"]))

    sample = random.Random(0).sample(sentences, min(_SAMPLE, len(sentences)))
    sample = [text for _, text in sorted(zip(lengths(sample), sample, strict=True))]
    # In the whole, a batch is of one length. So the sample's padding counts as tokens read.
    batches = (lengths(sample[at : at + _BATCH]) for at in range(0, len(sample), _BATCH))
    share = sum(len(batch) * max(batch) for batch in batches) / sum(lengths(sentences))
    began = time.perf_counter()
    classify(sample, batch_size=_BATCH, truncation=True)
    print(topics, (time.perf_counter() - began) / share)


if __name__ == "__main__":
    main(sys.argv[1])
