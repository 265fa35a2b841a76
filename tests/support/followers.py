"""A running `weir run --follow`, and a pair of databases for it."""

import json
import signal
import time
from contextlib import contextmanager

from tests.support.project import Project, wait_for

TABLES = """CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (2, 'b');
    CREATE TABLE other (id serial PRIMARY KEY)"""
WAITING = "SELECT 1 FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE NOT granted AND datname = current_database()"
SENDER = "SELECT active_pid FROM pg_replication_slots WHERE database = current_database() AND NOT temporary"


class Follower:
    def __init__(self, project, *arguments):
        self.project = project
        self.printed, self.logged = project.folder / "follower.out", project.folder / "follower.log"
        with self.printed.open("w") as out, self.logged.open("w") as err:
            self.process = project.start(
                "run", project.path, "--follow", "--json", *arguments, stdout=out, stderr=err
            )

    def log(self):
        return self.logged.read_text()

    def results(self):
        return [json.loads(line) for line in self.printed.read_text().split("\n")[:-1]]

    def phases(self):
        status = self.project.command("status").json
        if not status["following"]:
            return {}
        return {one["name"].removeprefix("public."): one["phase"] for one in status["datasets"]}

    def wait_for_phases(self, **phases):
        wait_for(lambda: self.phases().items() >= phases.items())

    def wait_until_current(self, *names):
        self.wait_for_phases(**dict.fromkeys(names, "current"))


@contextmanager
def following(project, *arguments, status=0):
    follower = Follower(project, *arguments)
    try:
        yield follower
        follower.process.send_signal(signal.SIGTERM)
        assert follower.process.wait(30) == status
        assert "a fault" not in follower.log()
    except BaseException:
        print(follower.log())
        raise
    finally:
        follower.process.kill()
        follower.process.wait()


class Copy:
    """A source, and a pipeline from it into another PostgreSQL database."""

    def __init__(self, folder, source, target):
        self.source, self.target = source, target
        self.project = Project(folder, "postgres", target)
        source.sql(TABLES)
        self.project.manifest(source=source.native | {"changes": True})

    def wait_until_equal(self, table, columns="*"):
        query = f"SELECT {columns} FROM {table} ORDER BY 1"

        def is_equal():
            try:
                return self.target.sql(query) == self.source.sql(query)
            except RuntimeError as error:
                assert "does not exist" in str(error)
                return False

        wait_for(is_equal)

    def expect_others_to_go_on(self):
        """For longer than it takes the follower to notice anything."""
        for _ in range(4):
            self.source.sql("INSERT INTO other DEFAULT VALUES")
            self.wait_until_equal("other")
            time.sleep(0.4)

    def versions(self, columns="id, v"):
        return self.target.sql(f"SELECT {columns} FROM t__history ORDER BY id, _weir_from").split()


@contextmanager
def open_transaction(database, statement):
    with database.connect() as connection, connection.cursor() as cursor:
        cursor.execute(statement)
        yield
        connection.commit()


@contextmanager
def stuck(database, condition):
    """Holds up the updates of those rows of t. A row lock would hold up every new snapshot on the server too."""
    database.sql(f"""CREATE FUNCTION stick() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NEW; END';
        CREATE TRIGGER stick BEFORE UPDATE ON t FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION stick()""")
    with open_transaction(database, "SELECT pg_advisory_xact_lock(1)"):
        yield
