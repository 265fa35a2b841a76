"""Runs clang-tidy on what has changed: python -m tools.tidy BUILD_FOLDER JOBS

Files are checked in the batches that they are compiled in, since the headers take most of the time. A batch
that has passed leaves a mark in the cache, named by everything that the result depends on.
"""

import hashlib
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.cache import CACHE

ROOT = Path(__file__).parents[1]
MARKS = CACHE / "tidy"
# CMake leaves out the include folder that the environment's compiler knows by itself.
OPTIONS = [
    "--quiet",
    "--config-file=.clang-tidy",
    f"--extra-arg=-isystem{CACHE}/env/include",
    "--extra-arg=-Wno-ignored-optimization-argument",
]


def own_files(source: Path, folders: list[Path]) -> set[Path]:
    """The source, and all of Weir's that it includes."""
    found, waiting = {source}, [source]
    while waiting:
        file = waiting.pop()
        for name in re.findall(r'^#include [<"](.+)[>"]', file.read_text(), re.MULTILINE):
            new = {(folder / name).resolve() for folder in [file.parent, *folders]} - found
            waiting += (added := [path for path in new if path.is_file()])
            found.update(added)
    return found


def mark_of(source: str, commands: list[str]) -> Path:
    folders = [Path(name) for name in re.findall(r" -I(\S+)", " ".join(commands))]
    # The names of the environment's packages have their versions and builds.
    parts = [*OPTIONS, *commands, *sorted(path.name for path in CACHE.glob("env/conda-meta/*.json"))]
    for path in [ROOT / ".clang-tidy", *sorted(own_files(Path(source), folders))]:
        parts += [str(path), path.read_text()]
    return MARKS / hashlib.sha256(json.dumps(parts).replace(str(ROOT), "").encode()).hexdigest()


def main(build: str, jobs: str) -> int:
    commands: dict[str, list[str]] = {}
    for entry in json.loads(Path(build, "compile_commands.json").read_text()):
        commands.setdefault(entry["file"], []).append(entry["command"])
    marks = {source: mark_of(source, its_commands) for source, its_commands in commands.items()}
    changed = [source for source, mark in marks.items() if not mark.exists()]
    print(f"clang-tidy: {len(changed)} of {len(marks)} batches have changed", flush=True)
    MARKS.mkdir(exist_ok=True)

    def passes(source: str) -> bool:
        done = subprocess.run(["clang-tidy", "-p", build, *OPTIONS, source], capture_output=True, text=True)
        if done.returncode == 0:
            marks[source].touch()
        else:
            print(done.stdout + done.stderr, flush=True)
        return done.returncode == 0

    with ThreadPoolExecutor(int(jobs)) as pool:
        return 0 if all(list(pool.map(passes, changed))) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
