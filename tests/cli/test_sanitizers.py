"""A build with sanitizers must really look."""

from tests.support import sanitizers
from tests.support.project import BUILD


def test_a_leak_is_reported_only_by_a_build_that_looks_for_leaks(project):
    looks = BUILD.name.startswith("sanitize")
    project.manifest(source={"plugin": "raw"})
    project.run("--plugin-path", BUILD / "tests/flawed/raw.so", env={"WEIR_FLAW": "leaks"}, status=int(looks))
    assert ("Direct leak" in sanitizers.take_reports(BUILD)) == looks
