"""A small, even sample of a text whose length is not known in advance."""

WINDOW = 1000  # characters
MOST_WINDOWS = 64  # an even number


class TextSample:
    """Windows at equal distances. When there are too many, every other one goes and the distance doubles."""

    def __init__(self) -> None:
        self._windows: list[str] = []
        self._stride = WINDOW
        self._seen = 0  # characters
        self._wanted = 0  # the place of the next character to keep

    def add(self, text: str) -> None:
        offset = self._seen
        self._seen += len(text)
        while self._wanted < self._seen:
            self._take(text, self._wanted - offset)

    def text(self) -> str:
        is_whole = self._stride == WINDOW
        return ("" if is_whole else "\n").join(self._windows)

    def _take(self, text: str, start: int) -> None:
        if self._wanted % self._stride == 0:
            self._open_window()
        room = WINDOW - len(self._windows[-1])
        part = text[start : start + room]
        self._windows[-1] += part
        self._wanted += len(part)
        if len(part) == room:
            self._wanted = len(self._windows) * self._stride

    def _open_window(self) -> None:
        if len(self._windows) == MOST_WINDOWS:
            self._windows = self._windows[::2]
            self._stride *= 2
        self._windows.append("")
