"""Text that is kept within a limit."""

_GAP = "\n[... {:,} bytes left out ...]\n"


class Log:
    """Keeps the head and the tail of what is written, within `limit` bytes."""

    __slots__ = ("_kept", "_limit", "written")

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._kept = bytearray()
        self.written = 0

    def write(self, text: str) -> int:
        data = str.encode(text, errors="backslashreplace")
        self.written += len(data)
        self._kept += data
        if len(self._kept) > 2 * self._limit:
            del self._kept[self._limit // 2 : -self._limit // 2]
        return len(text)

    def flush(self) -> None:
        """Lets a log stand in for a file."""

    def text(self) -> str:
        if self.written <= self._limit:
            return self._kept.decode()
        half = max(self._limit - len(_GAP.format(self.written)), 0) // 2
        head, tail = self._kept[:half], self._kept[len(self._kept) - half :]
        gap = _GAP.format(self.written - 2 * half)[: self._limit]
        return head.decode(errors="ignore") + gap + tail.decode(errors="ignore")


def clipped(text: str, limit: int) -> str:
    """Text that can be stored: valid Unicode, within `limit` bytes."""
    log = Log(limit)
    log.write(text)
    return log.text()
