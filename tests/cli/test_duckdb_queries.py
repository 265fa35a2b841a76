"""Users' SQL on a DuckDB file runs without the optimizers that give wrong results."""

import pytest

# The running total is wrong with one of them. Join filters go wrong too seldom to show here.
REPORT = """SELECT range AS id, sum(10) OVER (PARTITION BY range % 2 ROWS UNBOUNDED PRECEDING)::INT AS total,
    contains(current_setting('disabled_optimizers'), 'join_filter_pushdown') AS is_safe FROM range(4)"""


def check_report(project):
    assert sorted(project.query("SELECT total, is_safe FROM report")) == [(10, True)] * 2 + [(20, True)] * 2


@pytest.mark.parametrize("reads_the_target", [False, True])
def test_a_query(project, reads_the_target):
    project.source_sql("CREATE TABLE t AS SELECT 1 AS id")
    project.run()
    if reads_the_target:
        project.manifest(source=project.target_options)
    project.manifest(datasets={"report": {"query": REPORT}})
    project.run()
    check_report(project)


def test_a_hook(project):
    project.source_sql("CREATE TABLE t AS SELECT 1 AS id")
    project.manifest(hooks={"after": f"CREATE TABLE report AS {REPORT}"})
    project.run()
    check_report(project)


def test_the_view_of_a_lookup(project):
    project.source_sql("CREATE TABLE report AS SELECT range AS id FROM range(4)")
    project.manifest(hooks={"after": f"CREATE VIEW totals AS {REPORT}"})
    project.run()
    lookup = {"table": "totals", "on": {"id": "id"}, "add": {"total": "total", "is_safe": "is_safe"}}
    project.manifest(hooks=None, datasets={"report": {"transform": {"lookup": lookup}}})
    project.run()
    check_report(project)
