"""Stores the targets of a new release: `WEIR_RELEASE=1.1 tools/dev test tests/frozen/keep_targets.py`."""

import os

import pytest

from tests.support.stored_targets import FROZEN, KINDS, StoredTarget


@pytest.mark.parametrize("kind", KINDS)
def test_keep(tmp_path, request, kind):
    target = StoredTarget(kind, tmp_path / "kept", request)
    target.give_first_rows()
    assert target.run("2030-02-01")["main.events"] == (3, 0, 0)
    folder = FROZEN / f"targets-{os.environ['WEIR_RELEASE']}"
    folder.mkdir(exist_ok=True)
    target.archive(folder / f"{kind}.tar.xz")
