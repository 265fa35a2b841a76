"""The rows that `compare` leaves out still count: as keys that are there, and as keys that come twice."""

import pytest

from tests.support.sampling import sample


def loaded(project, query, **settings):
    project.source_sql(f"CREATE TABLE t AS {query}")
    project.manifest(defaults={"key": "id", "detect": "compare"} | settings)
    project.run()


@pytest.mark.parametrize("value", ["a", "other"])
def test_a_key_that_comes_again_is_rejected_and_its_row_stays(project, value):
    loaded(project, "FROM (VALUES (1, 'a'), (2, 'b')) t(id, v)", on_bad_row="reject")
    project.source_sql(f"INSERT INTO t VALUES (1, '{value}')")
    assert project.run().counts() == {"read": 3, "rejected": 2}
    assert project.query("FROM t ORDER BY id") == [(1, "a"), (2, "b")]


@pytest.mark.parametrize("value", ["a", "other"])
def test_a_stray_copy_of_a_stored_row_does_not_cost_its_key(project, value):
    loaded(project, "FROM (VALUES (1, 'a'), (2, 'b')) t(id, v)")
    project.query(f"INSERT INTO t VALUES (1, '{value}'), (2, '{value}')")
    project.source_sql("DELETE FROM t WHERE id = 2")
    project.run()
    assert project.query("SELECT DISTINCT id FROM t") == [(1,)]
    assert (1, "a") in project.query("FROM t")


@pytest.mark.parametrize(
    "key", ["'é' || i", "DATE '2030-01-01' + i::INT", "(i / 7)::DECIMAL(20, 3)", "i::VARCHAR::BLOB", "[i]"]
)
def test_deletes_are_found_by_any_type_of_key(project, key):
    loaded(project, f"SELECT {key} AS id, i FROM range(5) r(i)")
    project.source_sql("DELETE FROM t WHERE i IN (1, 4)")
    assert project.run().counts() == {"read": 3, "deleted": 2}
    assert project.query("SELECT i FROM t ORDER BY i") == [(0,), (2,), (3,)]


@pytest.mark.parametrize("order", sample(["id", "hash(id)"], "hash(id)"))
def test_hashes_that_do_not_fit_in_memory_find_their_rows_in_any_order(project, order):
    project.manifest(limits={"memory": "128MB"})
    loaded(project, "SELECT i AS id, 0 AS n FROM range(3000000) r(i)")
    project.source_sql(f"""CREATE OR REPLACE TABLE t AS
        SELECT id, (id % 1000 = 1)::INT AS n FROM t WHERE id % 1000 > 0 ORDER BY {order}""")
    assert project.run().counts() == {"read": 2_997_000, "updated": 3000, "deleted": 3000}
    assert project.query("SELECT count(*), sum(n) FROM t") == [(2_997_000, 3000)]
