"""The life of a table that is read from MySQL's or MariaDB's log. Its server is its own, to crash and to restore."""

import itertools
import random
from contextlib import suppress

import pymysql

from tests.support.lives import RUNS, differences

REFERENCE = "FOREIGN KEY (parent) REFERENCES parents (id) ON DELETE {} ON UPDATE CASCADE"


class BinlogLife:
    """Each method that `events` names is something that may happen between two runs."""

    def __init__(self, seed, database):
        self.rng = rng = random.Random(seed)
        self.database, self.server = database, database.server
        self.diary = [f"seed {seed}"]
        self.numbers = itertools.count(1)
        self.open = None  # A connection with a transaction, which writes only negative keys.
        self.prepared = []
        self.has_backup = self.is_restored = False
        self.is_partitioned = rng.random() < 0.25
        self.reference = "" if self.is_partitioned else REFERENCE.format(rng.choice(["CASCADE", "SET NULL"]))
        self.sql("CREATE TABLE parents (id int PRIMARY KEY)")
        self.sql(f"""CREATE TABLE t (id int PRIMARY KEY, n int, parent int, cents int, code varchar(20),
            mood enum('calm', 'glad') {", " + self.reference if self.reference else ""})
            {"PARTITION BY LIST (abs(id) % 2) (PARTITION even VALUES IN (0), PARTITION odd VALUES IN (1))" * self.is_partitioned}""")
        for _ in range(rng.randint(0, 12)):
            self.insert()

    def events(self):
        return {
            "insert": 6,
            "update": 7,
            "delete": 2,
            "change_key": 1,
            "change_parent": 2,
            "write_in_transaction": 3,
            "prepare": 1.5,
            "end_transactions": 2,
            "migrate": 4,
            "swap": 0.7,
            "rotate": 0.5,
            "crash": 0.2,
            "back_up": 0.3,
            "restore": 0.5,
        }

    def live_a_little(self):
        events = self.events()
        for name in self.rng.choices(list(events), events.values(), k=self.rng.randint(0, 7)):
            getattr(self, name)()

    def sql(self, statement):
        if statement.startswith(("SELECT", "SHOW")):
            return self.database.query(statement)
        self.diary.append(statement)
        return self.database.sql(statement)

    def columns(self):
        return {row[0]: row[1] for row in self.sql("SHOW COLUMNS FROM t")}

    def some_key(self, table="t"):
        return self.rng.choice(self.sql(f"SELECT id FROM {table} WHERE id > 0") or [(0,)])[0]

    def insertion(self, sign=1):
        number = next(self.numbers)
        values = {"id": sign * number, "n": number, "cents": number * 7, "code": f"'{number}'", "mood": 1}
        values |= {"parent": number} if sign > 0 else {}
        values = {name: str(value) for name, value in values.items() if name in self.columns()}
        return number, f"INSERT INTO t ({', '.join(values)}) VALUES ({', '.join(values.values())})"

    def insert(self):
        number, statement = self.insertion()
        self.sql(f"BEGIN; INSERT INTO parents VALUES ({number}); SAVEPOINT s; {statement}; COMMIT")

    def update(self):
        self.sql(f"UPDATE t SET n = {next(self.numbers)} WHERE id = {self.some_key()}")

    def delete(self):
        self.sql(f"DELETE FROM t WHERE id = {self.some_key()}")

    def change_key(self):
        self.sql(f"UPDATE t SET id = {next(self.numbers)} WHERE id = {self.some_key()}")

    def change_parent(self):
        self.end_transactions()
        change = self.rng.choice(["DELETE FROM parents", f"UPDATE parents SET id = {next(self.numbers)}"])
        self.sql(f"{change} WHERE id = {self.some_key('parents')}")

    def write_in_transaction(self):
        if not self.open:
            self.open = self.database.connect()
            self.open.begin()
        statement = self.insertion(-1)[1]
        self.diary.append(f"[open] {statement}")
        self.open.query(statement)

    def prepare(self):
        number, statement = self.insertion(-1)
        self.prepared.append(name := f"'x{number}'")
        self.sql(f"XA START {name}; {statement}; XA END {name}; XA PREPARE {name}")

    def end_transactions(self):
        def choose():
            return self.rng.choice(["COMMIT", "COMMIT", "ROLLBACK"])

        if self.open:
            self.diary.append(f"[open] {(how := choose())}")
            self.open.query(how)
            self.open.close()
        while self.prepared:
            self.sql(f"XA {choose()} {self.prepared.pop(self.rng.randrange(len(self.prepared)))}")
        self.open = None

    def alterations(self):
        columns, number = self.columns(), next(self.numbers)
        spare = [name for name in columns if name not in ("id", "n", "parent")]
        yield f"ADD plan{number} varchar(9) NOT NULL DEFAULT 'free'"
        yield f"ADD later{number} int FIRST"
        yield f"ADD sum{number} bigint AS (id * 3 + 1) {self.rng.choice(['STORED', 'VIRTUAL'])}"
        yield "MODIFY id bigint"
        yield "ADD INDEX (n)"
        if columns.get("cents", "").startswith("int"):
            yield "MODIFY cents decimal(12, 2)"
        if columns.get("code", "").startswith("varchar"):
            yield from ["MODIFY code int", "MODIFY code varchar(40)"]
        if columns.get("mood", "").startswith("enum"):
            yield f"MODIFY mood enum('new{number}', {columns['mood'][5:]}"
        yield from (
            ["DROP cents, ADD cents int DEFAULT 5", "DROP cents"] if "cents" in columns else ["ADD cents int"]
        )
        for name in (name for name in spare if name.startswith("later") and "cents" not in columns):
            yield f"RENAME COLUMN {name} TO cents"
        if spare:
            yield f"DROP {self.rng.choice(spare)}"
            yield from [f"RENAME COLUMN {self.rng.choice(spare)} TO renamed{number}"] * 2

    def migrate(self):
        self.end_transactions()
        others = ["TRUNCATE t"] + ["ALTER TABLE t TRUNCATE PARTITION odd"] * self.is_partitioned
        self.sql(self.rng.choice(others + [f"ALTER TABLE t {one}" for one in self.alterations()]))

    def swap(self):
        """As gh-ost does, though the copy's new column gets values."""
        self.end_transactions()
        stored = ", ".join(row[0] for row in self.sql("SHOW COLUMNS FROM t") if "GENERATED" not in row[5])
        self.sql(f"""CREATE TABLE _t_gho LIKE t; ALTER TABLE _t_gho ADD ghost{next(self.numbers)} int DEFAULT 3;
            INSERT INTO _t_gho ({stored}) SELECT {stored} FROM t; RENAME TABLE t TO _t_del, _t_gho TO t; DROP TABLE _t_del""")
        if self.reference:
            self.sql(f"ALTER TABLE t ADD {self.reference}")

    def rotate(self):
        self.sql("FLUSH BINARY LOGS")

    def interrupt(self, what, action):
        self.end_transactions()
        self.diary.append(what)
        # After a crash, MariaDB would otherwise have the last XA transactions as prepared again.
        self.server.sql("FLUSH LOCAL ENGINE LOGS")
        action()

    def crash(self):
        self.interrupt("the server crashes", self.server.crash)

    def back_up(self):
        self.interrupt("the data folder is copied", self.server.back_up)
        self.has_backup = True

    def restore(self):
        if self.has_backup:
            self.interrupt("the data folder is restored", self.server.restore)
            # MariaDB tells a transaction's time in whole seconds, and no real restore is quicker.
            self.sql("DO SLEEP(1)")
            self.is_restored = True

    def close(self):
        with suppress(RuntimeError, pymysql.Error):
            self.end_transactions()
        self.server.sql(f"DROP DATABASE {self.database.name}")


def run_beside(life, project, *arguments):
    """A snapshot may wait for the transactions under way, so those end. The run is then made again, to catch up."""
    with project.start("run", project.path, *arguments) as run:
        had_to_wait, errors = False, ""
        for line in run.stderr:
            errors += line
            if "it waits for the transactions" in line:
                had_to_wait = True
                life.end_transactions()
    life.diary.append(f"run {' '.join(arguments)}: {errors}")
    if run.returncode != 0:
        return errors or "it failed without a word"
    return run_beside(life, project) if had_to_wait else ""


def play_binlog_life(project, database, seed):
    life = BinlogLife(seed, database)
    rng = life.rng
    settings = rng.choice(
        [{}, {}, {"history": True}, {"deletes": "soft"}, {"transform": {"add": {"twice": "id * 2"}}}]
    )
    ranges = {"source": {"range_rows": rng.choice([3, 100])}}
    project.manifest(source=database.changes, datasets={database.prefix + "t": settings | ranges})
    try:
        for number in range(RUNS):
            life.live_a_little()
            arguments = []
            if number > 0 and not settings and rng.random() < 0.08:
                life.interrupt(
                    "a row of the target is deleted by hand",
                    lambda: project.query("DELETE FROM t WHERE id = (SELECT min(id) FROM t)"),
                )
                arguments = ["--now", f"{2100 + number}-01-01T00:00:00Z"]
            elif rng.random() < 0.25:
                life.interrupt("a run is killed", lambda: project.run_and_kill(rng.randint(1, 150)))
                life.live_a_little()
            failure = run_beside(life, project, *arguments)
            # Only the operator can say that the rows which a restore has undone may go.
            if life.is_restored and "--reload" in failure:
                failure = run_beside(life, project, "--reload")
            life.is_restored = False
            wrong = [failure] if failure else list(differences(life, project, settings))
            assert not wrong, "\n".join([*(one[:2000] for one in wrong), str(settings), *life.diary])
    finally:
        life.close()
