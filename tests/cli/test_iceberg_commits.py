"""Which commits to a REST catalog wait for each other."""

import threading
import time
from collections import defaultdict

import pytest

from tests.cli import test_iceberg_catalogs
from tests.support.lake import rows_of

on_rest, proxy = test_iceberg_catalogs.on_rest, test_iceberg_catalogs.proxy


@pytest.fixture
def load_then_add_columns(project):
    def prepare(**settings):
        for name in "ab":
            project.feed(name, [{"schema": {"n": "integer"}}, {"rows": [[1]]}])
        project.manifest(**settings)
        project.run()
        for name in "ab":
            project.feed(name, [{"schema": {"n": "integer", name: "integer"}}, {"rows": [[2, 2]]}])

    return prepare


def test_commits_to_two_tables_do_not_wait_for_each_other(project, on_rest, proxy, load_then_add_columns):
    load_then_add_columns()
    both = threading.Barrier(2, timeout=20)

    def answer(request):
        if b"add-schema" in request.body and b"add-snapshot" not in request.body:
            both.wait()
        return request.forward()

    proxy.answer = answer
    project.run()
    assert not both.broken
    assert rows_of(on_rest("a")) == rows_of(on_rest("b")) == [(1, None), (2, 2)]


def test_commits_to_one_table_never_overlap(project, on_rest, proxy, load_then_add_columns):
    """A server that checks and stores in two steps would lose one of them."""
    load_then_add_columns(datasets={"a": {"table": "t"}, "b": {"table": "t"}})
    under_way, overlaps = defaultdict(threading.Lock), []

    def answer(request):
        if request.method != "POST":
            return request.forward()
        overlaps.append(under_way[request.path].locked())
        with under_way[request.path]:
            time.sleep(0.2)
            return request.forward()

    proxy.answer = answer
    project.run()
    assert overlaps and not any(overlaps)
    assert len(rows_of(on_rest("t"))) == 4
