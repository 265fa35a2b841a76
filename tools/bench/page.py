"""Puts measured lines into docs/reference/performance.md, and draws its chart."""

import itertools
import re
from html import escape
from pathlib import Path

from tools.bench.measure import HEADING

PAGE = Path(__file__).parents[2] / "docs/reference/performance.md"
USUAL_ROWS = 2_000_000
GROWTH_HEADING = (
    "| Workload | Wall s | With ten times the rows | Ratio | Peak MB then |\n|---|--:|--:|--:|--:|"
)


def cells_of(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip("|").split("|")]


def chart(lines: list[str]) -> str:
    """A bar for each program's wall time, as a ratio to the first of its workload."""
    left, unit, most, step = 250, 100, 4.0, 15
    shapes, y = [], 10
    for workload, rows in itertools.groupby(map(cells_of, lines), lambda cells: cells[0]):
        shapes.append(f'<text x="{left - 8}" y="{y + 10}" text-anchor="end">{escape(workload)}</text>')
        for _, program, _, ratio, *_ in rows:
            width = round(min(float(ratio), most) * unit)
            colour = "#1868c0" if program.startswith("Weir") and "full load" not in program else "#aab5bf"
            shapes.append(f'<rect x="{left}" y="{y}" width="{width}" height="{step - 3}" fill="{colour}"/>')
            shapes.append(f'<text x="{left + width + 6}" y="{y + 10}">{ratio} {escape(program)}</text>')
            y += step
        y += 8
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="860" height="{y}" font-family="sans-serif" font-size="12">\n'
        + "\n".join(['<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])
    )


def update_table(heading: str, measured: list[str]) -> list[str]:
    """The workloads that were not measured keep their lines. Gives them all."""
    (table,) = re.findall(re.escape(heading) + r"\n((?:\|.*\n)*)", PAGE.read_text())
    by_workload: dict[str, list[str]] = {}
    for lines in (table.splitlines(), measured):
        by_workload |= {
            name: list(own) for name, own in itertools.groupby(lines, lambda line: cells_of(line)[0])
        }
    lines = list(itertools.chain(*by_workload.values()))
    PAGE.write_text(PAGE.read_text().replace(f"{heading}\n{table}", "\n".join([heading, *lines, ""])))
    return lines


def write_page(measured: list[str]) -> None:
    PAGE.with_suffix(".svg").write_text(chart(update_table(HEADING, measured)))


def write_growth(measured: list[str]) -> None:
    update_table(GROWTH_HEADING, measured)


def growth_line(smaller: str, larger: str) -> str:
    (name, _, before, *_), (_, _, after, *_, peak) = (
        cells_of(lines.splitlines()[-1]) for lines in (smaller, larger)
    )
    return f"| {name} | {before} | {after} | {float(after) / float(before):.1f} | {peak} |"
