"""What was built on a release, or stored by one, goes on working."""

import re
import subprocess

import pytest

from tests.support.project import BUILD, ROOT
from tests.support.stored_targets import FROZEN, KINDS, StoredTarget


def test_a_plugin_built_on_the_first_header_runs_and_resumes(project):
    project.env["WEIR_PLUGIN_PATH"] = str(BUILD / "tests/frozen")
    project.manifest(source={"plugin": "ticks"}, defaults={"transform": {"plugin": "relay"}})
    assert "greetings from ABI 1.0" in project.run().err
    project.run()
    assert project.rows("ticks") == [(1,), (2,), (3,), (4,)]


def assertions_about(header):
    """C++ that holds if the present header has each constant and member of this one, whose names are prefixed."""
    code = re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)
    for name in sorted(
        set(re.findall(r"(?:#define|[{,])\s+(WEIR_\w+) +\S", code)) - {"WEIR_ABI_MINOR", "WEIR_EXPORT"}
    ):
        yield f"same({name}, OLD_{name})"
    for struct, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", code, re.DOTALL):
        for member in body.split(";")[:-1]:
            name = (re.search(r"\(\*(\w+)\)", member) or re.search(r"(\w+)(\[\w+\])?$", member))[1]
            yield f"offsetof({struct}, {name}) == offsetof(Old{struct}, {name})"
            yield f"std::is_same_v<decltype({struct}::{name}), decltype(AsNow{struct}::{name})>"


@pytest.mark.parametrize("release", sorted(folder.name for folder in FROZEN.glob("abi-*")))
def test_the_header_has_only_grown(project, release):
    header = (FROZEN / release / "weir/plugin.h").read_text()
    renamed = (
        header.replace("WEIR_", "OLD_WEIR_").replace("Weir", "OldWeir").replace("weir_plugin", "old_plugin")
    )
    # The old members again, but in terms of today's types.
    members = re.findall(r"typedef struct (\w+) (\{.*?\n\})", header, re.DOTALL)
    checks = list(assertions_about(header))
    source = project.write(
        "check.cpp",
        f"""#include <string_view>
        #include <weir/plugin.h>
        {renamed}
        {"".join(f"struct AsNow{name} {body};" for name, body in members)}
        constexpr bool same(long a, long b) {{ return a == b; }}
        constexpr bool same(std::string_view a, std::string_view b) {{ return a == b; }}
        {"".join(f"static_assert({check});\n" for check in checks)}""",
    )
    done = subprocess.run(
        ["g++", "-std=c++20", "-fsyntax-only", "-I", ROOT / "sdk/include", source],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and len(checks) > 400, done.stderr


CHANGED = {
    "main.events": (1, 0, 0),
    "visits": (1, 0, 0),
    "main.orders": (0, 1, 0),
    "main.stock": (0, 1, 1),
    "s.people": (1, 0, 0),
    "tickets": (1, 0, 0),
}


@pytest.mark.parametrize("release", sorted(folder.name for folder in FROZEN.glob("targets-*")))
@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_target_is_resumed(tmp_path, request, kind, release):
    def finish(name, begin):
        target = StoredTarget(kind, tmp_path / name, request)
        target.give_first_rows()
        begin(target)
        target.give_more_rows()
        counts = target.run("2030-03-01")
        assert counts == {name: CHANGED[name] for name in counts}
        return target.rows()

    resumed = finish("resumed", lambda target: target.restore(FROZEN / release / f"{kind}.tar.xz"))
    assert resumed == finish("fresh", lambda target: target.run("2030-02-01"))
    assert [what for what, _ in resumed["events"]] == ["a", "b", "b", "b"]
    assert kind == "files" or [row[:2] for row in resumed["people"]] == [("1", "c"), ("3", "d")]
