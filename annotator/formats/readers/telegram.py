"""Telegram Desktop's exports, as JSON or as web pages: an article for each message that has a text."""

from collections.abc import Iterator
from typing import Any

from annotator.formats.readers import markup
from annotator.formats.readers.markup import Element
from annotator.formats.records import Incoming, Item

PRIVATE = ("personal_chat", "saved_messages", "bot_chat", "replies", "verification_codes")
KEPT = ("id", "date", "from", "author", "forwarded_from")


def is_chat(record: dict[str, Any]) -> bool:
    return isinstance(record.get("messages"), list) and "type" in record and "id" in record


def is_message(record: dict[str, Any]) -> bool:
    return record.get("type") in ("message", "service") and "date" in record and "text" in record


def chats_of_account(record: dict[str, Any]) -> list[dict[str, Any]] | None:
    """The channels and groups in the export of a whole account, without its private chats. None for anything else."""
    lists = [part.get("list") for key in ("chats", "left_chats") if isinstance(part := record.get(key), dict)]
    chats = [chat for one in lists if isinstance(one, list) for chat in one if isinstance(chat, dict) and is_chat(chat)]
    return [chat for chat in chats if chat["type"] not in PRIVATE] if chats else None


def row_of(message: dict[str, Any], chat: dict[str, Any]) -> dict[str, Any] | None:
    """A message with its pieces of bold, links and the like joined. None where it is a picture or a notice."""
    pieces = message["text"] if isinstance(message["text"], list) else [message["text"]]
    text = "".join(str(piece.get("text", "") if isinstance(piece, dict) else piece or "") for piece in pieces)
    if message["type"] == "service" or not text.strip():
        return None
    about = {key: message[key] for key in KEPT if key in message}
    return about | {"outlet": chat.get("name") or message.get("from"), "text": text}


def messages_of_page(name: str, tree: Element) -> Iterator[Item]:
    """Nothing, if it is no page of an export."""
    chat = "".join(tree.xpath("//div[@class='page_header']//div[@class='text bold']/text()")).strip()
    for message in tree.xpath("//div[@class='history']/div[starts-with(@class, 'message default')]"):
        if texts := message.xpath(".//div[@class='text']"):
            dates = message.xpath(".//div[contains(@class, 'date')]/@title")
            about = {key: value for key, value in (("outlet", chat), ("date", "".join(dates[:1]))) if value}
            id = message.get("id", "").removeprefix("message")
            yield Incoming(name, "\n\n".join(markup.shown(texts[0])), external_id=id, metadata=about)
