"""A pipeline from MySQL's or MariaDB's log into DuckDB."""

import itertools
import threading
from collections import Counter
from contextlib import contextmanager

from tests.support.lives import comparable

TABLE = "CREATE TABLE t (id int PRIMARY KEY, v varchar(20)); INSERT INTO t VALUES (1, 'a'), (2, 'b');"


def numbers(count):
    """What follows FROM, for a column n from 1 to `count`. It suits both servers."""
    digit = "(" + " UNION ALL ".join(f"SELECT {d} AS d" for d in range(10)) + ")"
    places = range(len(str(count - 1)))
    value = " + ".join(f"d{place}.d * {10**place}" for place in places)
    return f"(SELECT * FROM (SELECT 1 + {value} AS n FROM {', '.join(f'{digit} d{p}' for p in places)}) every WHERE n <= {count} ORDER BY n) numbers"


class Capture:
    def __init__(self, project, database):
        self.project, self.database, self.sql = project, database, database.sql

    def start(self, statements=TABLE, source=None, **datasets):
        """Makes the tables, and loads them. The keywords give the settings of those that have any."""
        self.sql(statements)
        self.project.manifest(
            source=self.database.changes | (source or {}),
            select={"include": [self.database.prefix + "%"]},
            datasets={self.database.prefix + name: settings for name, settings in datasets.items()},
        )
        return self.project.run()

    def expect_equal(self, *tables):
        for table in tables or ["t"]:
            names = ", ".join(row[0] for row in self.database.query(f"SHOW COLUMNS FROM {table}"))
            query = f"SELECT {names} FROM {table}"
            found, expected = (
                Counter(tuple(map(comparable, row)) for row in side.query(query))
                for side in (self.project, self.database)
            )
            assert found == expected, (table, list(expected - found)[:5], list(found - expected)[:5])

    def run(self, statements="", *tables, backfills=False):
        """After those statements, a run must leave the tables equal."""
        self.sql(statements)
        outcome = self.project.run()
        self.expect_equal(*tables)
        assert backfills is None or ("backfilling it" in outcome.err or "anew" in outcome.err) == backfills, (
            outcome.err
        )
        return outcome

    def counts(self, outcome, table="t"):
        return outcome.counts(self.database.prefix + table)

    def versions(self, columns="id, v", table="t"):
        return self.project.query(f"SELECT {columns} FROM {table}__history ORDER BY 1, _weir_from")

    def expect_stop(self, cause, table="t"):
        """The dataset fails, again and again, until it is reloaded."""
        for _ in range(2):
            failed = self.project.run(status=1).dataset(self.database.prefix + table)
            assert cause in failed["error"] and "--reload" in failed["error"], failed
        self.project.run("--reload")
        self.expect_equal(table)


@contextmanager
def writers(database, write, count=2):
    """Each calls `write` with its cursor and a new number, again and again."""
    stops, failures, counter = threading.Event(), [], itertools.count(1)

    def work():
        try:
            with database.connect() as connection, connection.cursor() as cursor:
                while not stops.wait(0.001):
                    write(cursor, next(counter))
        except Exception as failure:
            failures.append(failure)

    threads = [threading.Thread(target=work) for _ in range(count)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stops.set()
        for thread in threads:
            thread.join()
    assert not failures
