import json
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect

from benchmarks.harness import PASSWORD, drag
from ml.text.documents import read_snapshot
from tests.browser.conftest import PATIENCE, check_with_axe

TEXT = (
    "🔥 Town in <uproar>\n\nWhy would anyone believe these bungling clowns after such a disgraceful year?\n"
    "Their ruinous and wicked levy will starve our children. Save the harbour now!\n"
)
LOADED, NAME = "Loaded_Language", "Name_Calling,Labeling"


@pytest.fixture(scope="module")
def people(browser, server, session):
    """A page for each, who all joined by a link."""
    contexts = {
        name: browser.new_context(base_url=server.url, storage_state=session if name == "admin" else None)
        for name in ("admin", "first", "second", "reviewer")
    }
    pages, errors = {}, []
    for name, context in contexts.items():
        context.set_default_timeout(PATIENCE)
        page = pages[name] = context.new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        if name != "admin":
            page.goto(invite(pages["admin"], 1, "Reviewer" if name == "reviewer" else "Annotator"))
            page.get_by_label("Username").fill(name)
            for field in page.locator("[type=password]").all():
                field.fill(PASSWORD)
            page.get_by_role("button", name="Create account").dblclick(delay=60)  # the link works only once
            page.wait_for_url("**/projects/1/")
    yield pages
    for context in contexts.values():
        context.close()
    assert errors == []


def press(page, name):
    page.get_by_role("button", name=name).click()


def invite(admin, project, role):
    admin.goto(f"/projects/{project}/people/")
    admin.locator(".invite select").select_option(label=role)
    press(admin, "Make a link")
    admin.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press(admin, "Copy")
    expect(admin.get_by_role("button", name="Copied")).to_be_visible()
    return admin.evaluate("navigator.clipboard.readText()")


def set_up(admin, project, files):
    """Two people for each article."""
    admin.goto(f"/projects/{project}/settings/")
    admin.get_by_label("People who label each article").fill("2")
    admin.get_by_label("Never").check()
    press(admin, "Save the settings")
    expect(admin.get_by_text("The settings are saved.")).to_be_visible()
    admin.goto(f"/projects/{project}/add/")
    admin.locator("#upload-files [multiple]").set_input_files(files)
    if any(file.suffix == ".jsonl" for file in files):
        admin.get_by_role("button", name="Import", exact=True).click()
    expect(admin.get_by_role("link", name="See the articles")).to_be_visible()


def label(page, *spans, present=0):
    """Add spans to those `present`, and submit."""
    expect(page.locator("#spans [data-count]")).to_have_text(str(present))
    for number, (quote, key, tag) in enumerate(spans, present + 1):
        drag(page, quote)
        expect(page.locator("#spans li")).to_have_count(number)
        page.keyboard.press(key)
        expect(page.locator("#spans li", has_text=quote)).to_contain_text(tag)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#editor")).to_have_count(0)


def take_next(page):
    page.goto("/projects/1/")
    page.get_by_role("link", name="Label the next").click()
    expect(page.locator("#text")).to_contain_text("bungling clowns")


def test_two_annotators_and_a_reviewer_make_gold_and_a_newcomer_practises_on_it(people, server, tmp_path):
    admin, first, second, reviewer = people.values()
    (tmp_path / "uproar.txt").write_text(TEXT, encoding="utf-8")
    set_up(admin, 1, [tmp_path / "uproar.txt"])

    take_next(first)
    label(first, ("disgraceful", "l", "Loaded"), ("bungling clowns", "n", "Name"), ("ruinous", "l", "Loaded"))
    take_next(second)
    label(second, ("disgraceful", "l", "Loaded"), ("bungling clowns", "l", "Loaded"))

    reviewer.goto("/projects/1/")
    reviewer.get_by_role("link", name="Review the next").click()
    expect(reviewer.locator("#lanes .name")).to_have_count(4)
    press(reviewer, "Send back…")
    reviewer.get_by_role("checkbox", name="first").uncheck()
    reviewer.get_by_label("What should they look at?").press_sequentially("Paragraph 2?")
    check_with_axe(reviewer)
    press(reviewer, "Send it back")
    expect(reviewer.get_by_text("back to second")).to_be_visible()
    take_next(second)
    expect(second.get_by_text("Paragraph 2?")).to_be_visible()
    label(second, ("ruinous and wicked", "l", "Loaded"), ("starve our children", "p", "Fear"), present=2)

    reviewer.reload()
    reviewer.get_by_role("link", name="Review the next").click()
    expect(reviewer.locator("#points h2")).to_contain_text(["Missed span", "Edges", "Technique", "Agreed"])
    expect(reviewer.locator("#lanes .name", has_text="Loaded")).to_have_count(4)
    for key in ("Enter", "1", "2"):  # without waiting: the agreed span; nothing, as the first has it; the wider edges
        reviewer.keyboard.press(key)
    expect(reviewer.locator(".fork h3")).to_have_text("What is it aimed at?")
    reviewer.keyboard.press("2")
    expect(reviewer.locator("#settled")).to_have_text("4 of 4 decided")
    reviewer.keyboard.press("Control+z")
    expect(reviewer.locator(".side .says")).to_contain_text(["The opponent", "The topic itself"])
    check_with_axe(reviewer)
    for key in ("1", "Control+Enter"):
        reviewer.keyboard.press(key)
    expect(reviewer.get_by_text("has its final labels")).to_be_visible()

    freeze = "from annotator.services.learning.snapshots import freeze; print(freeze(Project.objects.get(pk=1)).path)"
    path = server.command("shell", "-c", freeze).stdout.splitlines()[-1]
    [(role, document)] = read_snapshot(tmp_path / path)
    assert (role, document.negatives) == ("train", ())
    gold = [("bungling clowns", NAME), ("disgraceful", LOADED), ("ruinous and wicked", LOADED)]
    assert [(document.text[start:end], technique) for start, end, technique in document.labels] == gold

    admin.goto("/projects/1/practice/")
    press(admin, "Choose three for me")
    press(admin, "Try it")
    label(admin, ("disgraceful", "l", "Loaded"), ("bungling clowns", "d", "Doubt"))
    expect(admin.locator("#compare-bar")).to_contain_text("40 of 100")
    expect(admin.locator("#lanes .name")).to_have_count(4)
    admin.keyboard.press("Enter")
    expect(admin.locator(".fork")).to_contain_text("You answered otherwise at this questionWhat is it aimed at?")
    check_with_axe(admin)
    for page in ("people", "queue", "practice", "settings"):
        admin.goto(f"/projects/1/{page}/")
        check_with_axe(admin)


def test_a_double_click_settles_one_dispute_and_two_reviewers_overwrite_nothing_unseen(people, tmp_path):
    admin, reviewer = people["admin"], people["reviewer"]
    text = "vile plan, evil plot, mad scheme, foul deed"
    starts = [text.index(word) for word in ("vile", "evil", "mad ", "foul")]
    records = (
        {"text": text, "annotator": name, "spans": [{"start": at, "end": at + 3, "technique": said} for at in starts]}
        for name, said in (("ada", LOADED), ("ben", NAME))
    )
    (tmp_path / "two.jsonl").write_text("\n".join(map(json.dumps, records)))
    set_up(admin, 1, [tmp_path / "two.jsonl"])
    reviewer.goto("/projects/1/review/")
    admin.goto(reviewer.url)

    side = reviewer.locator(".side").first
    side.hover()
    for count in (1, 2):  # the page has answered the first click by the time of the second
        reviewer.mouse.down(click_count=count)
        reviewer.mouse.up(click_count=count)
        expect(reviewer.locator("#settled")).to_have_text("1 of 4 decided")
    reviewer.keyboard.press("ArrowRight")
    expect(reviewer.locator("#detail mark")).to_have_text("mad")
    expect(reviewer.locator("#settled")).to_have_text("1 of 4 decided")

    admin.keyboard.press("2")
    expect(admin.locator("#trouble")).to_contain_text("reviewer has changed this span meanwhile")
    expect(admin.locator("#detail h2")).to_contain_text("Decided by reviewer")
    check_with_axe(admin)
    admin.keyboard.press("2")
    expect(admin.locator("#detail mark")).to_have_text("evi")
    reviewer.keyboard.press("Control+z")
    expect(reviewer.locator("#trouble")).to_contain_text("That step is admin’s")
    reviewer.keyboard.press("Escape")
    expect(reviewer.locator("#detail")).to_contain_text("admin changed your ruling on vil")
    admin.keyboard.press("Control+z")
    expect(admin.locator("#detail h2")).to_contain_text("Decided by reviewer")


def test_people_who_ask_at_the_same_instant_never_pass_the_count(people, server, tmp_path):
    admin = people["admin"]
    admin.goto("/projects/new/")
    admin.get_by_role("textbox", name="Name", exact=True).fill("Rush")
    press(admin, "Create the project")
    admin.wait_for_url("**/projects/2/")
    for name in ("first", "second", "reviewer"):
        people[name].goto(invite(admin, 2, "Annotator"))
        press(people[name], f"Join as {name}")
    files = [tmp_path / f"{n}.txt" for n in range(8)]
    for file in files:
        file.write_text(f"Article {file.stem}")
    set_up(admin, 2, files)
    admin.goto("/projects/2/")
    links = [link.get_attribute("href") for link in admin.locator(".articles a").all()]

    cookies = ["; ".join(f"{c['name']}={c['value']}" for c in page.context.cookies()) for page in people.values()]
    start = Barrier(len(cookies))

    def ask(cookie, path):
        start.wait()
        with urlopen(Request(server.url + path, headers={"Cookie": cookie})) as response:
            return response.url.removeprefix(server.url), "You are only reading" not in response.read().decode()

    with ThreadPoolExecutor(len(cookies)) as pool:
        handed = sorted(pool.map(ask, cookies, ["/projects/2/next/"] * 4))
        assert handed == sorted([(links[0], True), (links[1], True)] * 2)
        for link in links[2:]:
            assert sum(has_place for _, has_place in pool.map(ask, cookies, [link] * 4)) == 2

    person = people["first"]
    person.goto("/projects/2/next/")
    press(person, "Skip…")
    person.get_by_label("It is not a news article").check()
    check_with_axe(person)
    press(person, "Skip it")
    expect(person.get_by_text("Skipped “Article")).to_be_visible()
