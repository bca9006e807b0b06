"""Every codebook that a project, a label or a model has had."""

from functools import lru_cache

from django.db import models

from ml.codebooks.codebook import Codebook
from ml.codebooks.files import built_in, from_data


class StoredCodebook(models.Model):
    """A codebook, named by the hash of its content. It never changes: an edit stores another."""

    hash = models.CharField(max_length=16, primary_key=True)
    content = models.JSONField()


def store_codebook(codebook: Codebook) -> StoredCodebook:
    stored = StoredCodebook(hash=codebook.hash, content=codebook.as_data())
    StoredCodebook.objects.bulk_create([stored], ignore_conflicts=True)
    return stored


@lru_cache(maxsize=256)
def codebook_of(hash: str) -> Codebook:
    return built_in() if hash == built_in().hash else from_data(StoredCodebook.objects.get(pk=hash).content)


class UnderCodebook(models.Model):
    """A row that has a codebook: the project's current one, or the one that something was made under."""

    stored_codebook = models.ForeignKey(StoredCodebook, models.PROTECT, related_name="+", db_index=False)

    class Meta:
        abstract = True

    @property
    def codebook(self) -> Codebook:
        return codebook_of(self.stored_codebook_id)
