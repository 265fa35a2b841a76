"""Tables of PostgreSQL's log that share one table in the target."""

import pytest

from tests.support.followers import Copy, following
from tests.support.project import wait_for

ROWS = "SELECT id FROM t ORDER BY id"


@pytest.fixture
def copy(tmp_path, new_postgres):
    made = Copy(tmp_path, new_postgres(), new_postgres())
    made.source.sql("CREATE TABLE u (LIKE t INCLUDING ALL); INSERT INTO u VALUES (3, 'c')")
    return made


def share(copy, **settings):
    copy.project.manifest(datasets={name: {"table": "t"} | settings for name in "tu"})
    copy.project.run()


@pytest.mark.parametrize("history", [False, True])
@pytest.mark.parametrize(("table", "left"), [("t", "3\n"), ("u", "1\n2\n")])
def test_a_truncate_removes_that_tables_rows_and_no_others(copy, history, table, left):
    share(copy, history=history)
    copy.source.sql(f"TRUNCATE {table}")
    copy.project.run()
    assert copy.target.sql(ROWS) == left
    assert (
        not history or copy.target.sql("SELECT id FROM t__history WHERE _weir_to IS NULL ORDER BY id") == left
    )
    assert not history or len(copy.versions()) == 3
    assert copy.project.run().counts("public.t") == {}


@pytest.mark.parametrize("follows", [False, True])
def test_a_reload_removes_extra_rows_though_the_first_table_is_empty(copy, follows):
    copy.source.sql("DELETE FROM t; ALTER TABLE u ADD own int")
    share(copy)
    copy.target.sql("INSERT INTO t VALUES (9, 'extra')")
    if follows:
        with following(copy.project) as follower:
            follower.wait_until_current("t", "u")
            copy.project.run("--reload", "--dataset", "t")
            assert copy.target.sql(ROWS) == "3\n"
            copy.source.sql("TRUNCATE u; INSERT INTO t VALUES (1, 'a')")
            wait_for(lambda: copy.target.sql(ROWS) == "1\n")
    else:
        copy.project.run("--reload", "--dataset", "t")
        assert copy.target.sql(ROWS) == "3\n"


@pytest.mark.parametrize("arguments", [[], ["--dataset", "t"]])
def test_a_column_that_one_table_renames_stays_for_the_other(copy, arguments):
    share(copy, history=True)
    copy.source.sql("ALTER TABLE t RENAME v TO w")
    copy.project.run(*arguments)
    copy.project.run()
    assert copy.target.sql("SELECT id, w FROM t ORDER BY id").split() == ["1|a", "2|b", "3|"]
    assert copy.target.sql("SELECT v, w FROM t__history WHERE id = 3") == "c|\n"


def test_a_column_that_all_tables_rename_is_renamed(copy):
    share(copy, history=True)
    copy.source.sql("ALTER TABLE t RENAME v TO w; ALTER TABLE u RENAME v TO w")
    copy.project.run()
    assert copy.target.sql("SELECT * FROM t ORDER BY id").split() == ["1|a", "2|b", "3|c"]
    assert copy.versions("id, w") == ["1|a", "2|b", "3|c"]


def test_another_reason_for_a_backfill_does_not_hide_a_truncate(copy):
    copy.source.sql("ALTER TABLE u ADD own int")
    share(copy)
    copy.target.sql("ALTER TABLE t DROP own")
    copy.source.sql("TRUNCATE u")
    copy.project.run()
    assert copy.target.sql(ROWS) == "1\n2\n"
