"""A report in Markdown, with its plots beside it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure


class Report:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.parts: list[str] = []

    def text(self, text: str) -> None:
        self.parts.append(text)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> None:
        lines = [header, ["---"] * len(header), *([_cell(value) for value in row] for row in rows)]
        self.parts.append("\n".join(f"| {' | '.join(line)} |" for line in lines))

    @contextmanager
    def plot(self, name: str, caption: str) -> Iterator[Axes]:
        figure = Figure(figsize=(8, 4.8), dpi=130, layout="constrained")
        axes = figure.add_subplot()
        axes.spines[["top", "right"]].set_visible(False)
        yield axes
        axes.set_title(caption, loc="left")
        figure.legend(loc="outside right upper", frameon=False, fontsize="small")
        figure.savefig(self.folder / f"{name}.png")
        self.parts.append(f"![{caption}]({name}.png)")

    def write(self, name: str) -> Path:
        path = self.folder / f"{name}.md"
        path.write_text("\n\n".join(self.parts) + "\n", encoding="utf-8")
        return path


def _cell(value: str | float | None) -> str:
    return "–" if value is None else f"{value:.1f}" if isinstance(value, float) else str(value)
