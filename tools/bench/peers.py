"""The peers that need an environment of their own."""

import shutil
import subprocess

from tools.bench.workloads import BUILD


def python_with(name: str, *packages: str) -> str:
    """The Python of an environment that is made on first use."""
    prefix = BUILD.parent / "peers" / name
    if not (prefix / "bin/python").exists():
        manager = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])))
        create = "create --yes --quiet --override-channels --channel conda-forge --prefix"
        subprocess.run([manager, *create.split(), prefix, *packages], check=True, stdout=subprocess.DEVNULL)
    return str(prefix / "bin/python")
