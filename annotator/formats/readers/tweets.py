"""Tweets, as Twitter's APIs and archive give them: cut at 140 characters, with the whole text under another key."""

import re
from typing import Any

from annotator.formats.readers.marks import Record
from ml.errors import Refusal

TWEETS_KEYS = (
    *("id_str", "extended_tweet", "extended_tweet.full_text", "retweeted_status", "retweet_count"),  # version 1.1
    *("edit_history_tweet_ids", "note_tweet", "note_tweet.text", "referenced_tweets"),  # version 2
)
WHOLE_TEXTS = ("note_tweet.text", "extended_tweet.full_text", "full_text")
ACCOUNTS = ("user.screen_name", "author.username", "user.username", "screen_name", "username")
RETWEET = re.compile(r"RT @\w+: ")
ESCAPES = {"&amp;": "&", "&lt;": "<", "&gt;": ">"}  # the only ones that Twitter makes
CUT = "its source cut it short: the tweet is truncated, and its whole text is not in the file"


def is_tweet(record: Record) -> bool:
    return any(key in record for key in TWEETS_KEYS)


def with_includes(answer: dict[str, Any]) -> dict[str, Any]:
    """An API's answer, in which version 2's `includes`, the accounts and the retweeted tweets, are found by id."""
    if not isinstance(includes := answer.get("includes"), dict):
        return answer
    lists = ((kind, one) for kind in ("users", "tweets") if isinstance(one := includes.get(kind), list))
    return answer | {"includes": {(kind, str(_at(one, "id"))): one for kind, listed in lists for one in listed}}


def expanded(record: dict[str, Any], answer: Record) -> dict[str, Any]:
    """A tweet with its account and what it retweets, from an answer `with_includes`, or from twarc's flat form."""
    includes, more = answer["includes"] if isinstance(answer.get("includes"), dict) else {}, {}
    if author := includes.get(("users", str(record.get("author_id")))):
        more["author"] = author
    for one in record["referenced_tweets"] if isinstance(record.get("referenced_tweets"), list) else ():
        if _at(one, "type") == "retweeted":
            more["retweeted_status"] = includes.get(("tweets", str(one.get("id"))), one)
    return more | record


def with_account(record: Record) -> Record:
    """A tweet's outlet is its account. Its `source` names only the app that it was sent from."""
    account = next(filter(None, (_at(record, path) for path in ACCOUNTS)), None)
    rest = {"app" if key == "source" else key: value for key, value in record.items()}
    return {"outlet": account, "id": record.get("id_str")} | rest


def whole_text(record: Record, text: str) -> str:
    """A tweet's text as its readers saw it. `record` is the tweet without the `text` that was taken from it."""
    if (retweet := RETWEET.match(text)) and (original := _whole(record, "retweeted_status.")):
        text = retweet[0] + original
    elif retweet and (original := _at(record, "retweeted_status.text")):
        text = retweet[0] + str(original)
        if _is_set(_at(record, "retweeted_status.truncated")):
            raise Refusal(CUT)
    elif not retweet and (whole := _whole(record)):
        text = whole
    else:
        require_whole(record, text)
    return re.sub("|".join(ESCAPES), lambda found: ESCAPES[found[0]], text)


def require_whole(record: Record, text: str) -> None:
    """Refuse a truncated tweet. Twitter does not mark a retweet as truncated, so its ellipsis counts."""
    is_marked = _is_set(record.get("truncated")) and "…" in text[-40:]
    if is_marked or (RETWEET.match(text) and text.rstrip().endswith("…")):
        raise Refusal(CUT)


def _whole(record: Record, inside: str = "") -> str:
    return next((text for path in WHOLE_TEXTS if isinstance(text := _at(record, inside + path), str) and text), "")


def _at(record: Any, path: str) -> Any:
    """The value at a dotted path, which in JSON leads through objects and in a table is a column's name."""
    if isinstance(record, dict) and path in record:
        return record[path]
    for key in path.split("."):
        record = record.get(key) if isinstance(record, dict) else None
    return record


def _is_set(flag: Any) -> bool:
    return str(flag).lower() in ("true", "1")
