"""The README of a dataset or a model, in the form of Hugging Face's cards."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml
from django.template.loader import render_to_string

from annotator.formats.writers.records import Outgoing
from ml.codebooks.codebook import Codebook
from ml.measures.intervals import Estimate
from ml.store.manifest import Manifest
from ml.text.documents import Label
from ml.text.languages import Language

MOST_OUTLETS = 100


class Study(NamedTuple):
    """How a project's labels came about."""

    title: str
    people: int
    settled: Mapping[str, int]  # articles: `single` submissions, and gold `compared`, `checked` or `direct`
    suggested: Mapping[str, int]  # people's labels that were made beside a suggestion, by its model
    pull: Estimate | None
    agreement: Mapping[str, Any]  # of everybody, as `Agreement.figures` gives it
    gamma: float | None
    withheld: int  # articles that the person who exports may not see yet


@dataclass
class Contents:
    """What a dataset holds."""

    articles: Counter[str] = field(default_factory=Counter)  # by split
    labels: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))  # by technique, split
    languages: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    outlets: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    dropped: int = 0  # labels that have no BIO tags

    def add(self, article: Outgoing, labels: Sequence[Label]) -> None:
        self.articles[article.split] += 1
        for label in labels:
            self.labels[label.technique][article.split] += 1
        for counts in (self.languages[article.language], self.outlets[str(article.metadata.get("outlet", ""))]):
            counts.update(articles=1, labels=len(labels))


def _card(header: Mapping[str, Any], template: str, context: Mapping[str, Any]) -> str:
    front = yaml.safe_dump(dict(header), allow_unicode=True, sort_keys=False)
    return f"---\n{front}---\n{render_to_string(f'corpus/exports/{template}', context)}"


def of_dataset(
    study: Study, codebook: Codebook, contents: Contents, header: Mapping[str, Any], discloses: Mapping[str, bool]
) -> str:
    ids = dict.fromkeys([*codebook.techniques, *contents.labels])
    outlets = sorted(contents.outlets.items(), key=lambda item: (-item[1]["articles"], item[0]))
    context = {
        "study": study,
        "codebook": codebook,
        "contents": contents,
        "discloses": discloses,
        "articles": contents.articles.total(),
        "labels": sum(counts.total() for counts in contents.labels.values()),
        "techniques": [(codebook.technique(id), contents.labels.get(id, Counter())) for id in ids],
        "languages": [(Language(code), counts) for code, counts in sorted(contents.languages.items())],
        "outlets": outlets[:MOST_OUTLETS],
        "other_outlets": len(outlets[MOST_OUTLETS:]),
    }
    about = {"pretty_name": study.title, "language": sorted(filter(None, contents.languages))}
    return _card({**about, "task_categories": ["token-classification"], **header}, "dataset_card.md", context)


def of_model(manifest: Manifest, scores: Mapping[str, Any] | None) -> str:
    """`scores` are those of its version, from `ml.measures.comparison`."""
    header = {"language": list(manifest.languages), "base_model": manifest.recipe.encoder}
    languages = {Language(code): labels for code, labels in manifest.languages.items()}
    by_id = (scores or {}).get("techniques", {})
    techniques = [(technique, by_id.get(id)) for id, technique in manifest.codebook.techniques.items()]
    context = {"model": manifest, "languages": languages, "scores": scores, "techniques": techniques}
    return _card(header, "model_card.md", context)
