"""The dialects of databases that no test can reach, and dialects that users write.

PostgreSQL stands in for the services, and SQLGlot for their parsers. That proves the statements' logic and
form, but not that a service takes them.
"""

import json
import re

import pytest
import sqlglot
import yaml

from tests.support.project import ROOT

FOLDER = ROOT / "plugins/lib/sql_target/dialects"
TESTED = ["postgres", "mariadb", "sqlite"]
# Each with SQLGlot's name for it.
UNTESTED = {"standard": "postgres", "sqlserver": "tsql"} | {
    name: name for name in ("snowflake", "redshift", "databricks", "fabric")
}
WRITES = ["clear", "delete", "update", "insert_new", "append", "matched", "equals", "differs", "assignment"]
TRANSACTIONS = ["begin", "commit", "ddl_commits"]
# What only SQL Server spells so.
IN_POSTGRES = {
    "varbinary(max)": "text",
    "DATALENGTH": "octet_length",
    " COLLATE DATABASE_DEFAULT": "",
    "DELETE t FROM {table} AS t JOIN {stage} AS s ON": "DELETE FROM {table} AS t USING {stage} AS s WHERE",
    "UPDATE t SET {assignments} FROM {table} AS t JOIN {stage} AS s ON {same_key} WHERE {differs}": (
        "UPDATE {table} AS t SET {assignments} FROM {stage} AS s WHERE {same_key} AND ({differs})"
    ),
}


def settings_of(name):
    own = yaml.safe_load((FOLDER / f"{name}.yaml").read_text())
    base = {} if name == "standard" else settings_of(own.pop("extends", "standard"))
    return base | {
        key: base[key] | value if isinstance(base.get(key), dict) else value for key, value in own.items()
    }


def test_each_dialect_is_either_tested_for_real_or_here():
    assert sorted(file.stem for file in FOLDER.glob("*.yaml")) == sorted([*TESTED, *UNTESTED])


@pytest.mark.parametrize("name", UNTESTED)
def test_its_writes_merge_and_keep_history(project_on, name):
    text = json.dumps({key: settings_of(name)[key] for key in WRITES + TRANSACTIONS})
    for theirs, ours in IN_POSTGRES.items():
        text = text.replace(theirs, ours)
    project = project_on("odbc-postgres")
    project.manifest(
        target=project.target_options | {"dialect": {"extends": "postgres"} | json.loads(text)},
        datasets={
            "t": {"write": "merge"},
            "kept": {"query": "FROM t", "key": ["k", "b"], "history": True},
            "whole": {"query": "FROM t"},
        },
    )
    project.source_sql("""CREATE TABLE t (k TEXT, b BLOB DEFAULT 'b', v TEXT, n INT, PRIMARY KEY (k, b));
        INSERT INTO t (k, v, n) VALUES ('stays', NULL, NULL), ('a', 'x', 1), ('a ', 'x', 1), ('A', 'x', 1), ('from null', NULL, 1),
            ('to null', 'x', 1), ('space', 'x', 1)""")
    project.run()
    project.source_sql("""DELETE FROM t WHERE k = 'a'; UPDATE t SET v = '' WHERE k = 'from null'; UPDATE t SET n = NULL WHERE k = 'to null';
        UPDATE t SET v = 'x ' WHERE k = 'space'; INSERT INTO t VALUES ('A', 'c', 'new', 2)""")
    outcome = project.run()
    assert (
        outcome.counts("main.t")
        == outcome.counts("kept")
        == {"read": 7, "inserted": 1, "updated": 3, "deleted": 1}
    )
    tables = project.tables()
    expected = {("stays", None, None), ("a ", "x", "1"), ("A", "x", "1"), ("A", "new", "2")}
    expected |= {("from null", "", "1"), ("to null", "x", None), ("space", "x ", "1")}
    for rows in (
        tables["t"],
        tables["kept"],
        tables["whole"],
        [row for row in tables["kept__history"] if not row["_weir_to"]],
    ):
        assert len(rows) == 7 and {(row["k"], row["v"], row["n"]) for row in rows} == expected
    assert sorted(row["k"] for row in tables["kept__history"] if row["_weir_to"]) == [
        "a",
        "from null",
        "space",
        "to null",
    ]


def templates(settings):
    """Pairs of a setting and one of its statements, or parts of one."""
    for key, value in settings.items():
        values = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
        yield from ((key, text) for text in values if isinstance(text, str))


def placeholders(template):
    return set(re.findall(r"\{(\w+)\}", template))


EXAMPLES = {
    "comment": "'text'",
    "definitions": "a int, b int",
    "type": "int",
    "columns": "a, b",
    "values": "s.a, s.b",
    "assignments": "a = s.a",
    "precision": "9",
    "scale": "2",
    "file": "'s3://bucket/file'",
    "alteration": "SELECT 1",
    "text": "'text'",
} | dict.fromkeys(["same", "same_key", "differs"], "t.a = s.a")
NOT_SQL = ["caveat", "quotes", "names", "refuses", "read_as", "stage_name", "system"]


@pytest.mark.parametrize("name", UNTESTED)
def test_its_statements_are_well_formed(project, name):
    project.manifest(
        source={"plugin": "files", "url": "in"},
        target={"plugin": "odbc", "connection": "DSN=x", "dialect": name},
    )
    assert project.command("validate").json["status"] == "ok"
    manual = (ROOT / "docs/guides/databases.md").read_text()
    known = placeholders(manual).union(
        *(placeholders(text) for one in ["standard", *TESTED] for _, text in templates(settings_of(one)))
    )
    checked = 0
    for key, template in templates(settings_of(name)):
        # SQLGlot does not know BULK INSERT.
        if key in NOT_SQL or template.startswith("BULK INSERT"):
            continue
        assert {one.removesuffix("_literal") for one in placeholders(template)} <= known, key
        examples = {
            one: f"'{one}'" if one.endswith("_literal") else EXAMPLES.get(one, f"a_{one}")
            for one in placeholders(template)
        }
        statement = template.format(**examples)
        sqlglot.parse_one(
            f"CREATE TABLE t (a {statement})" if key.endswith("types") else statement, read=UNTESTED[name]
        )
        checked += 1
    assert checked > 40


@pytest.mark.parametrize(
    ("dialect", "cause"),
    [
        ("oracle", "there is no 'oracle'"),
        ({"upsert": "x"}, "no setting 'upsert'"),
        ({"types": "x"}, "'types' is not of the form"),
        ({"quotes": "'"}, "two characters"),
    ],
)
def test_a_bad_dialect_is_refused(project, dialect, cause):
    project.manifest(
        source={"plugin": "files", "url": "in"},
        target={"plugin": "odbc", "connection": "DSN=x", "dialect": dialect},
    )
    assert cause in project.command("validate", status=2).err


def test_a_dialect_made_from_the_standard_one_merges(project_on):
    project = project_on("odbc-postgres")
    dialect = {"types": {"binary": "bytea"}, "caveat": "Ours.", "parameter": {"default": "CAST(? AS {type})"}}
    project.manifest(target=project.target_options | {"dialect": dialect}, defaults={"history": True})
    project.source_sql(
        "CREATE TABLE t (id INT PRIMARY KEY, v DECIMAL(5,2)); INSERT INTO t VALUES (1, 1), (2, 2)"
    )
    assert project.command("plan").json["caveat"] == "Ours."
    project.run()
    project.source_sql("DELETE FROM t WHERE id = 1; UPDATE t SET v = 2.5; INSERT INTO t VALUES (3, 3)")
    assert project.run().counts() == {"read": 2, "inserted": 1, "updated": 1, "deleted": 1}
    assert sorted(row["v"] for row in project.tables()["t"]) == ["2.50", "3.00"]
