"""waitress keeps a large request in a file until all of it has come, and hangs up if the disk fills meanwhile."""

import tempfile

from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.utilities import Error

from annotator import troubles
from annotator.uploads import uploads_folder
from ml.folders import require_room


class _NoRoom(Error):  # type: ignore[misc]
    code, reason = 507, "Insufficient Storage"


class _Bin(OverflowableBuffer):  # type: ignore[misc]
    def append(self, data: bytes) -> None:
        """A browser reads no answer until it has sent everything."""


class _Parser(HTTPRequestParser):  # type: ignore[misc]
    _is_refused = False

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if self.content_length >= self.adj.inbuf_overflow:
            try:
                require_room(uploads_folder(), 2 * self.content_length)  # Django makes a copy
            except OSError:
                self._is_refused, self.body_rcv.buf = True, _Bin(0)

    def received(self, data: bytes) -> int:
        consumed: int = super().received(data)
        if self.completed and self._is_refused:
            self.error = _NoRoom(troubles.DISK_FULL)
        return consumed


def spool_in_data_folder() -> None:
    tempfile.tempdir = str(uploads_folder())
    HTTPChannel.parser_class = _Parser
