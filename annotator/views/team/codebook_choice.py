"""The form in which a project's codebook is chosen."""

from typing import Any

from django import forms
from django.http import QueryDict

from annotator.models import Project
from annotator.services import access
from annotator.services.corpus.uploads import ClosedFile
from annotator.web.paging import number
from annotator.web.request import Request
from ml.codebooks import edits, files
from ml.codebooks.codebook import Codebook
from ml.errors import Refusal

PROJECT, FILE, NAMES = "project", "file", "names"  # the choices beside the built-in codebooks, each with a field


class CodebookChoice(forms.Form):
    """Once it is valid, `chosen` is the codebook. Only the field of the choice that was made is read."""

    codebook = forms.ChoiceField(
        choices=[(one, one) for one in (*files.BUILT_IN, PROJECT, FILE, NAMES)], required=False
    )
    # A browser cannot fill a file field in again, so a sound file comes back in these when the page is refused.
    kept_file = forms.CharField(required=False, widget=forms.HiddenInput)
    kept_name = forms.CharField(required=False, widget=forms.HiddenInput)

    chosen: Codebook

    def __init__(self, request: Request, project: Project | None = None) -> None:
        """`project` is the one that is to get the codebook, if it exists."""
        self.built_in = {name: files.built_in(name) for name in files.BUILT_IN}
        self.projects = access.projects_of(request.user).exclude(pk=project.pk if project else 0)
        self._upload = request.FILES.get(FILE)
        self.typed: QueryDict = request.POST.copy()
        current = files.built_in_name(project.codebook) if project else files.DEFAULT
        self.choice = self.typed.get("codebook") or request.GET.get("codebook") or current
        super().__init__(self.typed if request.method == "POST" else None)

    def clean(self) -> dict[str, Any]:
        if not self.errors:
            try:
                self.chosen = self._read()
            except Refusal as refusal:
                self.add_error("codebook", str(refusal))
        return self.cleaned_data

    def _read(self) -> Codebook:
        if self.choice in self.built_in:
            return self.built_in[self.choice]
        if self.choice == NAMES:
            return edits.from_names(self.typed.get(NAMES, ""))
        if self.choice == FILE:
            return self._from_file()
        if self.choice == PROJECT and (other := self.projects.filter(pk=number(self.typed.get(PROJECT))).first()):
            return other.codebook
        raise Refusal("Choose one of your projects." if self.choice else "Choose a codebook.")

    def _from_file(self) -> Codebook:
        if isinstance(self._upload, ClosedFile):
            self.typed["kept_file"] = self.typed["kept_name"] = ""
            codebook = files.load_codebook(str(self._upload.path))
            self.typed["kept_file"], self.typed["kept_name"] = files.to_toml(codebook), self._upload.name or ""
            return codebook
        if kept := self.cleaned_data["kept_file"]:
            return files.from_toml(kept.encode())
        raise Refusal("Choose the codebook’s TOML file.")
