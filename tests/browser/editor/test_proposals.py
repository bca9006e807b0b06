from playwright.sync_api import expect

from ml.codebooks.files import built_in
from tests import corpus
from tests.browser.conftest import check_with_axe, exported, paste
from tests.browser.editor.conftest import TEXT, cut_off, hold_next_save, numbers, reconnect, saved, stored, type_keys

PROPOSALS, LABELS = "#spans [data-kind=proposal]", "#spans [data-kind=label]"


def open_proposed(page):
    document = corpus.document(next(numbers))
    paste(page, document.text, project=2, is_unique=True)
    expect(page.locator(f"{PROPOSALS} q")).to_have_text([document.text[start:end] for start, end in document.spans])
    return document


def test_proposals_are_reviewed_with_a_key_each_and_none_passes_for_a_label(page):
    document = open_proposed(page)
    page.keyboard.press(".")
    expect(page.locator(".panel")).to_contain_text("Proposed by the model")
    expect(page.locator("#highlights .underline")).to_have_count(0)
    expect(page.locator("#highlights .wash").first).to_have_css("outline-style", "dashed")
    check_with_axe(page)
    for key, span in zip(["Enter", "x", "d", "g"], document.spans, strict=False):  # the last marks it with other edges
        expect(page.locator(".panel")).to_have_attribute("data-start", str(span.start))
        page.keyboard.press(key)
    expect(page.locator(PROPOSALS)).to_have_count(2)
    page.keyboard.press("l")
    expect(page.locator(LABELS)).to_have_count(3)
    saved(page)
    page.reload()
    expect(page.locator(PROPOSALS)).to_have_count(2)
    expect(page.locator("#spans li")).to_have_count(5)

    page.keyboard.press("Control+Enter")
    reminder = page.get_by_role("dialog")
    expect(reminder).to_contain_text("The model misses many spans")
    expect(reminder).to_contain_text("2 proposals that you have not dealt with")
    check_with_axe(page)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Submitted “")).to_be_visible()
    (article,) = (article for article in exported(page, 2) if article["text"].startswith(document.text))
    first, _, third, fourth, *_ = document.labels
    assert [(span["start"], span["end"], span["technique"]) for span in article["spans"]] == [
        first,
        (*third.span, "Doubt"),
        (fourth.start - len("is "), fourth.end, "Loaded_Language"),
    ]
    assert [span["suggestion"]["outcome"] for span in article["spans"][:2]] == ["accepted", "corrected"]


def test_accepting_all_above_the_threshold_is_undone_in_one_step(page):
    def with_spread_confidence(route):
        """This corpus is so regular that the model is sure of everything."""
        answer = route.fetch(post_data=route.request.post_data.replace("&offer=", "&forgotten=")).json()
        for number, proposal in enumerate(answer["state"]["offer"]["proposals"]):
            proposal["confidence"] = 0.13 + 0.15 * number
        route.fulfill(json=answer)

    open_proposed(page)
    page.route("**/edit/", with_spread_confidence)
    page.keyboard.press(".")
    expect(page.locator(".proposed-by")).to_be_visible()
    type_keys(page, "x", "Escape")  # five are left, from 28% to 88%
    expect(page.locator("#review h2")).to_have_text("Proposals 4 of 5")
    page.unroute("**/edit/")
    page.get_by_label("Confidence from").fill("70")
    expect(page.locator(PROPOSALS)).to_have_count(2)
    page.get_by_role("button", name="Accept all 2").click()
    expect(page.locator(LABELS)).to_have_count(2)
    page.keyboard.press("Control+z")
    expect(page.locator(LABELS)).to_have_count(0)
    expect(page.locator("#review h2")).to_have_text("Proposals 2 of 5")
    page.get_by_label("Show").select_option("rejected")
    expect(page.locator("#spans .tag").first).to_have_text("Rejected")


def test_the_next_article_in_the_queue_opens_with_its_proposals(page, server, tmp_path):
    for name in "ab":
        own = " ".join(f"{name}{n}" for n in range(60))  # or the queue could skip it as a near-duplicate
        (tmp_path / f"{name}.txt").write_text(f"{corpus.document(next(numbers)).text}\n{own}")
    page.goto("/projects/2/add/")
    page.locator("#upload-files [multiple]").set_input_files(sorted(tmp_path.iterdir()))
    page.get_by_role("link", name="See the articles").click()
    page.get_by_role("link", name="Label the next").click()
    page.wait_for_url("**/articles/**")
    server.wait_until_idle()
    first = page.url
    page.goto(f"/projects/2/next/?after={first.split('/')[-2]}")
    assert page.url.split("?")[0] != first.split("?")[0]
    assert page.evaluate("JSON.parse(document.querySelector('#work-state').textContent).offer.proposals")


def test_no_slip_of_the_hand_accepts_a_proposal(page):
    open_proposed(page)
    type_keys(page, "ArrowRight", "Shift+ArrowRight", "Shift+Enter", "d", ".")
    expect(page.locator(".proposed-by")).to_be_visible()
    save = hold_next_save(page, lambda: page.keyboard.press("Enter"))
    type_keys(page, "Enter", "m")  # again, as nothing seems to happen; then a comment on the next
    save.continue_()
    page.keyboard.type("sarcasm\n")
    expect(page.locator(".note")).to_have_text("sarcasm")
    expect(page.locator(LABELS)).to_have_count(2)
    expect(page.locator(PROPOSALS)).to_have_count(4)


def stored_spans(page):
    return [(span["start"], span["end"], *span["techniques"]) for span in stored(page)["spans"]]


def test_what_follows_a_decision_is_for_the_proposal_that_was_decided(page):
    first, second, third, *_ = open_proposed(page).labels
    page.keyboard.press(".")
    expect(page.locator(".proposed-by")).to_contain_text("The chance that people would mark something here: ")
    expect(page.locator(f"{PROPOSALS} .tag").first).to_have_text(built_in().techniques[first.technique].tag + "?")
    expect(page.locator(PROPOSALS).first).to_contain_text("Any propaganda: ")
    page.keyboard.press("Enter")
    expect(page.locator(".panel")).to_have_attribute("data-start", str(second.start))
    type_keys(page, "+", "w")
    expect(page.locator(f"{LABELS} .tag")).to_have_count(2)
    page.keyboard.press(".")
    expect(page.locator(".panel")).to_have_attribute("data-start", str(second.start))
    save = hold_next_save(page, lambda: page.keyboard.press("Enter"))
    page.keyboard.press("q")  # before the next one shows
    save.continue_()
    expect(page.locator(".note")).to_have_text("Unsure")
    saved(page)
    (added,) = (technique.id for technique in built_in().techniques.values() if technique.key == "w")
    assert stored_spans(page) == [(*first.span, *sorted([first.technique, added])), second]
    assert [span["unsure"] for span in stored(page)["spans"]] == [False, True]

    type_keys(page, ".", "m", "a")
    page.get_by_role("button", name="Discard").click()
    type_keys(page, "Escape")
    expect(page.locator(".panel[data-start]")).to_have_count(0)
    expect(page.locator(PROPOSALS).first).to_have_attribute("data-start", str(third.start))


def test_enter_accepts_a_proposal_while_the_server_is_away(page):
    first, second, third, *_ = open_proposed(page).labels
    cut_off(page)
    page.keyboard.press(".")
    for accepted, label in enumerate([first, second], 1):
        expect(page.locator(".panel[data-offline]")).to_have_attribute("data-start", str(label.start))
        page.keyboard.press("Enter")
        expect(page.locator(LABELS)).to_have_count(accepted)
    check_with_axe(page)
    type_keys(page, "k", "Enter")
    expect(page.locator("#notice")).to_contain_text("There is no suggestion to accept")
    reconnect(page)
    assert stored_spans(page)[:2] == [first, second]
    assert stored_spans(page)[2][0] == third.start


def test_a_model_without_a_finder_says_why(page):
    paste(page, TEXT)
    expect(page.locator("#review")).to_contain_text("does not look for spans by itself. That takes 30 labels")
