"""No write of the source's application fails because Weir has published its table."""

from contextlib import closing

import pytest

from tests.support import databases
from tests.support.project import BUILD, wait_for
from tools import servers

both_versions = pytest.mark.parametrize("postgres_version", [16, 18])
on_18 = pytest.mark.parametrize("postgres_version", [18])

TABLE = "CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3);"
PARTITIONED = """CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL) PARTITION BY RANGE (id);
    CREATE TABLE p PARTITION OF t DEFAULT; INSERT INTO t VALUES (1, 1), (2, 2), (3, 3);"""
FULL = "ALTER TABLE t REPLICA IDENTITY FULL;"
STORED = "ALTER TABLE t ADD twice int GENERATED ALWAYS AS (n * 2) STORED;"
VIRTUAL = STORED.replace("STORED", "VIRTUAL")
WRITES = "UPDATE t SET n = 10 WHERE id = 1; DELETE FROM t WHERE id = 2;"


def follow(project, database, tables, role="postgres", **options):
    database.sql(tables)
    url = database.url.replace("postgres@", role + "@")
    project.manifest(source={"plugin": "postgres", "url": url, "changes": True} | options)
    project.run()


def published(database):
    return database.sql("SELECT tablename FROM pg_publication_tables ORDER BY 1").split()


def check_writes_arrive(project, database):
    database.sql(WRITES)
    project.run()
    assert project.query("SELECT id, n FROM t ORDER BY id") == [(1, 10), (3, 3)]


@pytest.fixture
def owner(postgres):
    """A role that is no superuser, and owns what is made after its statement."""
    role = "etl_" + postgres.name
    postgres.sql(f"CREATE ROLE {role} LOGIN REPLICATION; ALTER DATABASE {postgres.name} OWNER TO {role}")
    return role, f"SET ROLE {role};"


@pytest.mark.parametrize(
    ("postgres_version", "tables"),
    [
        (16, TABLE + FULL + STORED),
        (18, TABLE + FULL + STORED),
        (18, TABLE + FULL + VIRTUAL),
        (18, PARTITIONED + "ALTER TABLE p REPLICA IDENTITY FULL;" + STORED),
    ],
    ids=["16", "stored", "virtual", "partition"],
)
def test_a_generated_column_in_the_identity_is_never_published(project, postgres, tables):
    follow(project, postgres, tables)
    assert published(postgres) == []
    assert "its replica identity has a generated column" in project.command("plan").dataset()["note"]
    check_writes_arrive(project, postgres)
    assert project.query("SELECT twice FROM t ORDER BY id") == [(20,), (6,)]


MIGRATIONS = {
    "a stored column": (TABLE + FULL, STORED),
    "a virtual column": (TABLE + FULL, VIRTUAL),
    "the identity": (TABLE + VIRTUAL, FULL),
    "no identity": (TABLE, "ALTER TABLE t REPLICA IDENTITY NOTHING"),
    "no key": (TABLE, "SET session_replication_role = replica; ALTER TABLE t DROP CONSTRAINT t_pkey"),
    "no index": (
        TABLE + "CREATE UNIQUE INDEX i ON t (id); ALTER TABLE t REPLICA IDENTITY USING INDEX i",
        "DROP INDEX i",
    ),
    "a partition": (PARTITIONED + VIRTUAL, "ALTER TABLE p REPLICA IDENTITY FULL"),
}


@pytest.mark.parametrize(
    ("postgres_version", "name"),
    [(16, "a stored column"), (16, "no key"), *((18, name) for name in MIGRATIONS)],
)
def test_a_migration_between_two_runs_breaks_no_write(project, postgres, owner, name):
    tables, migration = MIGRATIONS[name]
    follow(project, postgres, owner[1] + tables + "; CREATE TABLE other (id int PRIMARY KEY)")
    assert published(postgres) == ["other", "t"]
    as_owner = "" if "session_replication_role" in migration else owner[1]
    postgres.sql(f"BEGIN; {as_owner} {migration}; UPDATE t SET n = n; ALTER TABLE other ADD v int; COMMIT")
    assert published(postgres) == ["other"]
    check_writes_arrive(project, postgres)


@both_versions
def test_what_changed_while_a_table_was_out_is_not_lost(project, postgres):
    follow(project, postgres, TABLE)
    postgres.sql(f"ALTER TABLE t DROP CONSTRAINT t_pkey; {WRITES} ALTER TABLE t ADD PRIMARY KEY (id)")
    assert "taken out of the publication" in project.run().err
    assert project.rows("t") == [(1, 10), (3, 3)] and published(postgres) == ["t"]


OUT_FOR_A_WHILE = f"ALTER TABLE t DROP CONSTRAINT t_pkey; {WRITES} ALTER TABLE t ADD PRIMARY KEY (id);"


def migrate_during_a_run(project, postgres, migration):
    postgres.sql("CREATE TABLE new (id int PRIMARY KEY)")
    with postgres.connect() as connection, connection.cursor() as cursor:
        # The new table's first load waits for this transaction, after the run has made its plan.
        cursor.execute("INSERT INTO new VALUES (1)")
        run = project.start("run", project.path)
        wait_for(lambda: "new" in published(postgres))
        cursor.execute(migration)
        connection.commit()
    errors = run.communicate(timeout=60)[1]
    assert run.returncode == 0, errors


@pytest.mark.parametrize(
    ("tables", "migration"),
    [
        (TABLE, "ALTER TABLE t DROP CONSTRAINT t_pkey;" + WRITES),
        (TABLE, OUT_FOR_A_WHILE),
        (PARTITIONED, "TRUNCATE p; INSERT INTO t VALUES (1, 10), (3, 3)"),
    ],
    ids=["out for good", "out for a while", "a partition"],
)
def test_a_migration_during_a_run_is_followed_by_that_run(project, postgres, tables, migration):
    follow(project, postgres, tables)
    migrate_during_a_run(project, postgres, migration)
    assert project.rows("t") == [(1, 10), (3, 3)] and project.rows("new") == [(1,)]


def test_a_lookup_waits_for_a_table_that_is_read_again(project, postgres):
    lookup = {"table": "t", "on": {"id": "id"}, "add": {"n": "n"}}
    project.manifest(select={"include": "%"}, datasets={"a": {"transform": [{"lookup": lookup}]}})
    follow(project, postgres, TABLE + "CREATE TABLE a (id int PRIMARY KEY)")
    migrate_during_a_run(project, postgres, OUT_FOR_A_WHILE + "INSERT INTO a VALUES (1)")
    assert project.rows("a") == [(1, 10)]


def test_a_shared_table_is_whole_after_one_of_its_datasets_is_read_again(project, postgres):
    project.manifest(select={"include": "%"}, datasets={"t": {"table": "pair"}, "u": {"table": "pair"}})
    follow(project, postgres, TABLE + "CREATE TABLE u (LIKE t INCLUDING ALL); INSERT INTO u VALUES (9, 9)")
    migrate_during_a_run(project, postgres, OUT_FOR_A_WHILE)
    assert project.rows("pair") == [(1, 10), (3, 3), (9, 9)]


@on_18
def test_without_the_guard_a_whole_row_identity_waits_for_a_superuser(project, postgres, owner):
    role, as_owner = owner
    follow(project, postgres, as_owner + TABLE + FULL + "CREATE TABLE other (id int PRIMARY KEY)", role)
    assert published(postgres) == ["other"]
    assert "share/weir/guard.sql" in project.command("plan").dataset("public.t")["note"]
    postgres.sql((BUILD / "share/weir/guard.sql").read_text())
    project.run()
    assert published(postgres) == ["other", "t"]
    postgres.sql(as_owner + VIRTUAL)
    check_writes_arrive(project, postgres)


def test_the_lack_of_the_guard_is_told_by_check_and_by_the_first_run(project, postgres, owner):
    role, as_owner = owner
    postgres.sql(as_owner + TABLE)
    url = postgres.url.replace("postgres@", role + "@")
    project.manifest(source={"plugin": "postgres", "url": url, "changes": True})
    told = ["share/weir/guard.sql" in project.command(name).err for name in ("check", "run", "run", "check")]
    assert told == [True, True, False, True]
    postgres.sql((BUILD / "share/weir/guard.sql").read_text())
    assert "guard" not in project.command("check").err


@on_18
def test_a_pipeline_of_an_earlier_release_is_mended_by_its_next_run(project, postgres):
    follow(project, postgres, TABLE + FULL + "CREATE TABLE other (id int PRIMARY KEY)")
    postgres.sql("DROP SCHEMA weir_guard CASCADE;" + STORED)
    with pytest.raises(RuntimeError, match="unpublished generated columns"):
        postgres.sql(WRITES)
    project.run("--dataset=other")
    postgres.sql("ALTER TABLE other DROP CONSTRAINT other_pkey")
    assert published(postgres) == []
    check_writes_arrive(project, postgres)


@on_18
def test_an_owners_publication_is_followed_and_left_alone(project, postgres):
    given = "CREATE PUBLICATION given FOR TABLE t WITH (publish_generated_columns = stored)"
    follow(project, postgres, TABLE + FULL + STORED + given, publication="given")
    check_writes_arrive(project, postgres)
    assert project.command("plan").dataset()["detect"] == "source" and published(postgres) == ["t"]
    assert project.rows("_weir_schema_changes") == []
    assert postgres.sql("SELECT count(*) FROM pg_event_trigger") == "0\n"


def test_the_guard_goes_with_the_last_pipeline(project, postgres):
    follow(project, postgres, TABLE)
    project.manifest(name="second", naming={"prefix": "second_"})
    project.run()
    left = "SELECT (SELECT count(*) FROM pg_event_trigger), (SELECT count(*) FROM pg_namespace WHERE nspname = 'weir_guard')"
    for name, expected in (("second", "1|1\n"), ("test", "0|0\n")):
        project.manifest(name=name)
        project.command("drop", "--yes")
        assert postgres.sql(left) == expected


def test_an_upgrade_of_the_server_breaks_no_write(project):
    with closing(servers.Postgres()) as server:
        database = databases.Postgres(server, "shop")
        names = ["from_the_start", "before_the_upgrade", "after_the_upgrade"]

        def of(name, statements):
            return statements.replace(" t ", f" {name} ")

        follow(project, database, "".join(of(name, TABLE + FULL) for name in names) + of(names[0], STORED))
        database.sql(of(names[1], STORED))
        server.upgrade(18)
        assert published(database) == [names[2]]
        database.sql(of(names[2], VIRTUAL) + "".join(of(name, WRITES) for name in names))
        project.run()
        assert [project.rows(name) for name in names] == [[(1, 10, 20), (3, 3, 6)]] * 3
