"""Stores the targets of a new release: `WEIR_RELEASE=1.1 tools/dev test tests/frozen/keep_targets.py`."""

import os

import pytest

from tests.support.stored_targets import FROZEN, KINDS, StoredTarget
from tests.support.stored_types import StoredTypes


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("make", "suffix"), [(StoredTarget, ""), (StoredTypes, "-types")])
def test_keep(tmp_path, request, kind, make, suffix):
    target = make(kind, tmp_path / "kept", request)
    target.give_first_rows()
    assert all(inserted > 0 for inserted, _, _ in target.run("2030-02-01").values())
    folder = FROZEN / f"targets-{os.environ['WEIR_RELEASE']}"
    folder.mkdir(exist_ok=True)
    target.archive(folder / f"{kind}{suffix}.tar.xz")
