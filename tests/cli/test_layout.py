"""The lint's check of which folder may use which."""

import shutil

import pytest

from tests.support.project import ROOT
from tools.layout import LISTS, PAGE, faults


@pytest.fixture
def tree(tmp_path):
    for top in ("sdk", "core", "plugins", "tools", "docs"):
        shutil.copytree(ROOT / top, tmp_path / top, ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def test_the_tree_keeps_to_its_layout():
    assert list(faults(ROOT)) == []


@pytest.mark.parametrize(
    ("folder", "header"),
    [
        ("sdk", "core/support/log.hpp"),
        ("core/loader", "core/manifest/manifest.hpp"),
        ("core/engine", "plugins/lib/columns/fit.hpp"),
        ("plugins/lib/store", "plugins/lib/formats/input.hpp"),
        ("plugins/files", "plugins/iceberg/lake.hpp"),
        ("plugins/files", "../iceberg/lake.hpp"),
        ("plugins/apply", "core/support/log.hpp"),
        ("tools/weir", "plugins/lib/columns/fit.hpp"),
    ],
)
def test_an_include_across_a_boundary_is_named(tree, folder, header):
    (tree / folder / "new.cpp").write_text(f'#include "{header}"\n')
    [fault] = faults(tree)
    assert fault.startswith(f"{folder}/new.cpp includes {header}, but {folder} may not use ")


def test_a_plugin_links_the_libraries_that_it_includes_and_no_others(tree):
    lists = tree / LISTS
    lists.write_text(lists.read_text().replace("weir_plugin(sql USES columns", "weir_plugin(sql USES http"))
    assert list(faults(tree)) == [
        f"{LISTS}: plugins/sql includes plugins/lib/columns; mend its USES",
        f"{LISTS}: plugins/sql does not include plugins/lib/http; mend its USES",
    ]


def test_a_new_library_needs_its_place_in_the_layout(tree):
    (tree / "plugins/lib/extras").mkdir()
    assert list(faults(tree)) == [f"{PAGE} and the tree disagree about plugins/lib/extras"]
