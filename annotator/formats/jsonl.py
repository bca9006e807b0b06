"""The product's own JSONL: one article a line."""

import json
from collections.abc import Iterable, Iterator

from annotator.formats.records import Outgoing

# Valid in JSON as they are, but line ends to many readers.
LINE_ENDS = {ord(character): f"\\u{ord(character):04x}" for character in "\x85\u2028\u2029"}


def write(articles: Iterable[Outgoing]) -> Iterator[str]:
    for article in articles:
        record = vars(article) | {"spans": article.spans or []}
        yield json.dumps(record, ensure_ascii=False).translate(LINE_ENDS) + "\n"
