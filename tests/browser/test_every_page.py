"""Every page that links lead to, at three widths. The screenshots are left in the test's folder."""

import re

import pytest

from benchmarks.harness import ROOT
from tests.browser.conftest import check_with_axe

pytestmark = pytest.mark.slow

FILL = f"""
import sys
sys.path.append({str(ROOT)!r})  # after the wheel
from annotator.services.corpus import imports
from annotator.services.team import practice
from tests.annotator.simulation import fill
fill(project := Project.objects.get())
admin = User.objects.get(username="admin")
first = imports.add_samples(project=project, user=admin)
imports.add_pasted(project=project, user=admin, text=first.text + "Again.", metadata=dict(outlet="Herald"))
practice.choose(project=project, among=project.articles.all(), count=1)
"""
DOWNLOADS = re.compile(r"/export/.|/html/|download|\.(csv|toml)|/csv/|/report/|model-spans|/file/|schema|/next/")
LINKS = "[...document.links].filter(a => a.origin === location.origin).map(a => a.pathname + a.search)"
TOO_WIDE = "document.documentElement.scrollWidth > document.documentElement.clientWidth"


def test_every_page_fits_and_axe_finds_nothing(page, server, tmp_path):
    server.command("shell", "--command", FILL)
    server.command("retrain")
    waiting, seen, faults = ["/projects/1/"], set(), []
    for address in waiting:
        kind = re.sub(r"\d+", "n", address.partition("?")[0]).strip("/").replace("/", "-")
        if (
            kind in seen
            or DOWNLOADS.search(address)
            or "text/html" not in page.request.get(address).headers["content-type"]
        ):
            continue
        seen.add(kind)
        assert page.goto(address).ok, address
        waiting += page.evaluate(LINKS)
        for width in (1440, 768, 390):
            page.set_viewport_size({"width": width, "height": 850})
            page.screenshot(path=tmp_path / f"{width}-{kind}.png")
            faults += [f"{address} is wider than {width}"] * page.evaluate(TOO_WIDE)
            try:
                if width != 768:
                    check_with_axe(page)
            except AssertionError as error:
                faults.append(f"At {width}: {error}")
    assert len(seen) > 30
    assert not faults, "\n".join(faults)
