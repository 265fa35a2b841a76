"""Checks that each folder includes only what the layout lets it use: python -m tools.layout

The tables of docs/internals/architecture.md give the order of the host's folders and of the plugins' libraries.
plugins/CMakeLists.txt says which libraries each plugin or library needs.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

PAGE = "docs/internals/architecture.md"
LISTS = "plugins/CMakeLists.txt"
LIBRARIES = "plugins/lib/"


def folder_of(path: str) -> str:
    parts = path.split("/")
    return "/".join(parts[: 1 if parts[0] == "sdk" else 3 if path.startswith(LIBRARIES) else 2])


def includes(root: Path) -> Iterator[tuple[str, str]]:
    """Each source file with each of Weir's own files that it includes. The SDK's are free to all."""
    for top in ("sdk", "core", "plugins", "tools"):
        for file in sorted((root / top).rglob("*.[ch]*")):
            for name in re.findall(
                r'^#include [<"]((?:\.\.|core|plugins|tools)/.+)[>"]', file.read_text(), re.M
            ):
                yield str(file.relative_to(root)), name


def declared_needs(root: Path) -> dict[str, set[str]]:
    needs = {}
    for kind, name, rest in re.findall(
        r"^weir_(library|plugin)\((\w+)([^)]*)\)", (root / LISTS).read_text(), re.M
    ):
        words = set(rest.partition("LINKS")[0].split()) - {"USES"}
        needs[(LIBRARIES if kind == "library" else "plugins/") + name] = {LIBRARIES + word for word in words}
    return needs


def may_use(folder: str, other: str, order: list[str]) -> bool:
    for family in ("core/", LIBRARIES):
        if folder.startswith(family):
            return other.startswith(family) and other in order[: order.index(folder)]
    return other.startswith({"plugins": LIBRARIES, "tools": "core/"}.get(folder.split("/")[0], "/"))


def faults(root: Path) -> Iterator[str]:
    order = re.findall(rf"^\| `((?:core/|{LIBRARIES})\w+)/?` \|", (root / PAGE).read_text(), re.M)
    folders = [str(path.relative_to(root)) for top in ("core", LIBRARIES) for path in (root / top).glob("*/")]
    if set(folders) != set(order):
        yield from (
            f"{PAGE} and the tree disagree about {name}" for name in sorted(set(folders) ^ set(order))
        )
        return
    needs = declared_needs(root)
    used: dict[str, set[str]] = {folder: set() for folder in needs}
    for file, name in includes(root):
        folder, other = folder_of(file), folder_of(name)
        if folder == other:
            continue
        if not may_use(folder, other, order):
            yield f"{file} includes {name}, but {folder} may not use {other}"
        # A store is a library of its own, which lives inside the one that loads it.
        elif folder.startswith("plugins/") and not re.match(rf"{LIBRARIES}store/\w+/", file):
            used.setdefault(folder, set()).add(other)
    for folder, libraries in used.items():
        for name in sorted(libraries ^ needs.get(folder, set())):
            yield f"{LISTS}: {folder} {'includes' if name in libraries else 'does not include'} {name}; mend its USES"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).parents[1])) or None)
