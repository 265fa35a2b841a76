"""A pipeline from one PostgreSQL database into another."""

import subprocess
from decimal import Decimal

from tests.support.project import Project


def answers(database, query):
    with database.connect() as connection, connection.cursor() as cursor:
        cursor.execute(query)
        return cursor.fetchall()


def column_types(database, table):
    return dict(
        answers(
            database,
            f"""SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
                WHERE attrelid = '{table}'::regclass AND attnum > 0 AND NOT attisdropped""",
        )
    )


class Replica(Project):
    def __init__(self, folder, new_postgres):
        super().__init__(folder, "postgres", new_postgres())
        self.source, self.target = new_postgres(), self.database
        self.manifest(source=self.source.native)

    def dump_schema(self):
        dump = subprocess.run(["pg_dump", "-s", self.source.url], check=True, capture_output=True).stdout
        subprocess.run(
            ["psql", "-q", "-v", "ON_ERROR_STOP=1", self.target.url],
            input=dump,
            check=True,
            capture_output=True,
        )

    def assert_equal(self, table):
        """As the two servers print their rows."""
        query = f"SELECT ROW(whole.*)::text FROM {table} AS whole"
        assert sorted(answers(self.target, query)) == sorted(answers(self.source, query))


def planned(project, name):
    return next(one for one in project.command("plan").dataset()["columns"] if one["name"] == name)


def stored(project, column, table="t"):
    return [row[column] for row in sorted(project.tables()[table], key=lambda row: Decimal(row["id"]))]
