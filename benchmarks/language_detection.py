"""How often a text's language is detected, and how fast: python -m benchmarks.language_detection

It reads PTC_DIR and CORPORA_DIR. Each corpus is tried by whole texts, and by single sentences.
"""

import time
from collections import Counter

from benchmarks import corpora
from ml.text.detection import detect


def main() -> None:
    started = time.process_time()
    detect("This sentence has the detector loaded.")
    print(f"Loading the detector: {time.process_time() - started:.2f} s of CPU")
    for language, _, train, dev in map(corpora.load, corpora.CODES):
        texts = [document.text for document in train + dev]
        sentences = [text[start:end] for text in texts for start, end in language.sentences(text)]
        for unit, samples in (("texts", texts), ("sentences", sentences)):
            started = time.process_time()
            found = [detect(sample).language for sample in samples]
            each = 1000 * (time.process_time() - started) / len(samples)
            counts = Counter("right" if one == language else "wrong" if one else "unclear" for one in found)
            print(f"{language}, {len(samples):,} {unit}: {dict(counts)}, {each:.1f} ms each")


if __name__ == "__main__":
    main()
