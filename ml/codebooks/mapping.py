"""Carrying labels and a model's probabilities from one codebook to another, or to a later state of the same one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from ml.codebooks.codebook import Codebook, ranked
from ml.text.documents import Document

OR = "|"  # joins the techniques of a label that is one of several, as after a split
DOES_NOT_FIT = "The model was trained for a codebook that shares too few techniques with this one."


@dataclass(frozen=True)
class CodebookMapping:
    """What the techniques of the `source` are in the `target`. Get one from `mapping`, which caches."""

    source: Codebook
    target: Codebook

    def of(self, technique: str) -> tuple[str, ...]:
        """The target's techniques that a label of this one may be: one, several or none."""
        return self._table.get(technique) or self.target.heirs(technique)

    @cached_property
    def _table(self) -> Mapping[str, tuple[str, ...]]:
        source, target = self.source, self.target
        shared = source.known.keys() & target.known.keys()
        # Between two techniques that both codebooks have, the ids say it all.
        links = {(id, other) for id, t in source.known.items() for other in t.counterparts}
        links |= {(other, id) for id, t in target.known.items() for other in t.counterparts}
        links = {link for link in links if not shared.issuperset(link)} | {(id, id) for id in shared}
        reached: dict[str, set[str]] = {id: set() for id in source.known}
        for one, other in links:
            if one in source.known:
                # A technique also stands for those whose place it took, unless the target has retired them as well.
                is_gone = one in target.known and target.known[one].retired
                for id in (one,) if is_gone else (one, *source.heirs(one)):
                    reached[id].update(target.heirs(other))
        return {id: tuple(t for t in target.techniques if t in found) for id, found in reached.items()}

    @cached_property
    def unreached(self) -> tuple[str, ...]:
        """The target's techniques that a model of the source cannot suggest at all."""
        reached = {technique for id in self.source.techniques for technique in self.of(id)}
        return tuple(technique for technique in self.target.techniques if technique not in reached)

    @cached_property
    def blurred(self) -> tuple[str, ...]:
        """The target's techniques that a model of the source cannot tell from another."""
        groups = [self.of(id) for id in self.source.techniques]
        mixed = {technique for group in groups if len(group) > 1 for technique in group}
        return tuple(t for t in self.target.techniques if t in mixed and (t,) not in groups)

    @property
    def blurred_groups(self) -> list[tuple[str, ...]]:
        """The sets of the target's techniques that are one and the same to a model of the source."""
        groups = dict.fromkeys(self.of(id) for id in self.source.techniques)
        return [group for group in groups if not set(group).isdisjoint(self.blurred)]

    @property
    def is_complete(self) -> bool:
        """Whether a model of the source has an answer of its own for each of the target's techniques."""
        return not (self.unreached or self.blurred)

    @property
    def fits(self) -> bool:
        """Whether a model of the source can serve the target. It takes two techniques to have a choice to make."""
        count = len(self.target.techniques)
        return count - len(self.unreached) >= min(2, count)

    def counts(self, source: Mapping[str, float]) -> dict[str, float]:
        """Amounts by the target's techniques. Parts of one share it by how common they are."""
        frequencies, found = self.target.frequencies, dict.fromkeys(self.target.techniques, 0.0)
        for id, amount in source.items():
            for part in (parts := self.of(id)):
                found[part] += amount * (frequencies[part] / sum(frequencies[other] for other in parts))
        return found

    def probabilities(self, source: Mapping[str, float]) -> dict[str, float]:
        """A model's probabilities over the target's techniques."""
        found = self.counts(source)
        mass = 1 if all(map(self.of, source)) else sum(found.values())
        return {technique: probability / mass if mass else 0 for technique, probability in found.items()}

    def keeps(self, source: Mapping[str, float]) -> bool:
        """Whether the likeliest technique is one that the target has. If not, the model has found nothing of use."""
        return bool(self.of(ranked(source)[0]))

    def document(self, document: Document) -> Document:
        """A document with the target's techniques. Labels that are none of them are left out."""
        labels = (label._replace(technique=OR.join(self.of(label.technique))) for label in document.labels)
        return replace(document, labels=tuple(dict.fromkeys(label for label in labels if label.technique)))


@lru_cache(maxsize=256)
def mapping(source: Codebook, target: Codebook) -> CodebookMapping:
    return CodebookMapping(source, target)


def decided(document: Document) -> Document:
    """A document without the labels that are one of several techniques."""
    return replace(document, labels=tuple(label for label in document.labels if OR not in label.technique))
