"""Which commits to a REST catalog wait for each other."""

import threading
import time

from tests.cli import test_iceberg_catalogs
from tests.support.lake import rows_of

on_rest, proxy = test_iceberg_catalogs.on_rest, test_iceberg_catalogs.proxy


def test_commits_to_two_tables_do_not_wait_for_each_other(project, on_rest, proxy):
    for name in "ab":
        project.feed(name, [{"schema": {"n": "integer"}}, {"rows": [[1]]}])
    project.run()
    for name in "ab":
        project.feed(name, [{"schema": {"n": "integer", "added": "integer"}}, {"rows": [[2, 2]]}])
    both = threading.Barrier(2, timeout=20)

    def answer(request):
        if b"add-schema" in request.body and b"add-snapshot" not in request.body:
            both.wait()
        return request.forward()

    proxy.answer = answer
    project.run()
    assert not both.broken
    assert rows_of(on_rest("a")) == rows_of(on_rest("b")) == [(1, None), (2, 2)]


def test_no_commit_overlaps_the_tidying_of_its_table(project, on_rest, proxy):
    """A server that checks and stores in two steps would lose one of the two."""
    datasets = 14
    for number in range(datasets):
        project.feed(f"t{number}", [{"schema": {"n": "integer"}}, {"rows": [[1]]}])
    project.manifest(
        target=project.settings["target"] | {"max_snapshots": 1},
        defaults={"transform": [{"check": "n > 1"}]},
    )
    under_way, overlaps, tidied = threading.Lock(), [], threading.Event()

    def answer(request):
        if request.method != "POST" or not request.path.endswith("/weir_rejects"):
            return request.forward()
        overlaps.append(under_way.locked())
        with under_way:
            if b"remove-snapshots" in request.body:
                tidied.set()
                time.sleep(2)
            return request.forward()

    proxy.answer = answer
    project.run()
    assert tidied.is_set() and not any(overlaps)
    assert len(rows_of(on_rest("weir_rejects"))) == datasets
