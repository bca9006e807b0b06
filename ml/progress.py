"""The callback through which long work reports its progress, and its form for a terminal."""

from typing import NoReturn, Protocol

from tqdm import tqdm


class Progress(Protocol):
    """Told how far a stage of long work has come. It may raise to stop the work."""

    def __call__(self, stage: str, done: int = 0, total: int = 0, loss: float | None = None) -> None: ...


def silent(stage: str, done: int = 0, total: int = 0, loss: float | None = None) -> None:
    """Report to nobody."""


class Bars:
    """Progress in a terminal: one bar for each stage."""

    def __init__(self) -> None:
        self._stage = ""
        self._bar: tqdm[NoReturn] | None = None

    def __call__(self, stage: str, done: int = 0, total: int = 0, loss: float | None = None) -> None:
        if self._bar is None or stage != self._stage:
            self.close()
            layout = None if total else "{desc}"
            self._stage, self._bar = stage, tqdm(desc=stage, total=total or None, bar_format=layout, mininterval=1)
        if loss is not None:
            self._bar.set_postfix(loss=f"{loss:.2f}", refresh=False)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def without_loss(progress: Progress, name: str = "") -> Progress:
    """Progress for a side training, under another stage's `name` if any. The loss curve is the main one's."""
    return lambda stage, done=0, total=0, loss=None: progress(name or stage, done, total)
