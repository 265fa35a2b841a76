"""A new, empty database of each kind, read back with its own client."""

import datetime
import decimal
import sqlite3
from contextlib import closing

import psycopg2
import psycopg2.extras


class Database:
    """`sql` runs statements, and `tables` gives every table as lists of dictionaries."""

    def __init__(self, kind, connection, schema, server=None, name=None):
        self.kind, self.connection, self.server, self.name = kind, connection, server, name
        self.prefix = f"{schema}." if schema else ""
        self.source = {"plugin": "odbc", "connection": connection}

    def sql(self, text):
        return self.server.sql(text, self.name)


class Postgres(Database):
    def __init__(self, server, name):
        server.sql(f"CREATE DATABASE {name} STRATEGY FILE_COPY")
        super().__init__("postgres", server.connection(name), "public", server, name)
        self.url = server.url(name)
        self.native = {"plugin": "postgres", "url": self.url}

    def connect(self):
        connection = psycopg2.connect(self.url, options="-c TimeZone=UTC")
        psycopg2.extras.register_default_json(connection, loads=str)
        psycopg2.extras.register_default_jsonb(connection, loads=str)
        return closing(connection)

    def tables(self):
        with self.connect() as connection, connection.cursor() as cursor:
            cursor.execute("SELECT table_name FROM information_schema.tables WHERE table_schema = 'public'")
            found = {}
            for (name,) in cursor.fetchall():
                cursor.execute('SELECT * FROM "{}"'.format(name.replace('"', '""')))
                columns = [column.name for column in cursor.description]
                found[name] = [
                    {
                        c: bytes(v) if isinstance(v, memoryview) else v
                        for c, v in zip(columns, row, strict=True)
                    }
                    for row in cursor
                ]
            return found


def from_text(text, kind):
    """A value of a database that has no such type, or of a client that gives only text."""
    if text is None:
        return None
    if kind.startswith("decimal_text"):
        # A column that was widened keeps the spelling of its older values.
        return decimal.Decimal(format(decimal.Decimal(text), f".{kind[:-1].split(',')[1]}f"))
    if kind == "boolean":
        return bool(int(text))
    if kind in ("timestamp", "datetime", "timestamptz"):
        value = datetime.datetime.fromisoformat(text)
        return value.replace(tzinfo=datetime.UTC) if kind == "timestamptz" else value
    parsers = {
        "date": datetime.date.fromisoformat,
        "time": datetime.time.fromisoformat,
        "decimal": decimal.Decimal,
    }
    parsers |= dict.fromkeys(["tinyint", "smallint", "int", "bigint"], int) | {
        "float": float,
        "double": float,
    }
    return parsers.get(kind, lambda same: same)(text)


class Mariadb(Database):
    def __init__(self, server, name):
        server.sql(f"CREATE DATABASE {name}")
        super().__init__("mariadb", server.connection(name), name, server, name)

    def tables(self):
        def lines(statements):
            return [line.split("\t") for line in self.sql(statements).split("\n")[:-1]]

        def quoted(name):
            return "`{}`".format(name.replace("`", "``"))

        columns = {}
        for table, name, kind, comment in lines(
            """SELECT HEX(table_name), HEX(column_name), data_type, column_comment FROM information_schema.columns
               WHERE table_schema = DATABASE() ORDER BY ordinal_position"""
        ):
            columns.setdefault(bytes.fromhex(table).decode(), {})[bytes.fromhex(name).decode()] = (
                comment or kind
            )
        names = list(columns)
        found = {name: [] for name in names}
        selects = (
            "SELECT {}, {} FROM {};".format(
                number, ", ".join(f"HEX(CAST({quoted(c)} AS BINARY))" for c in columns[name]), quoted(name)
            )
            for number, name in enumerate(names)
        )
        for number, *cells in lines("".join(selects)):
            name = names[int(number)]
            row = {}
            for (column, kind), cell in zip(columns[name].items(), cells, strict=True):
                value = None if cell == "NULL" else bytes.fromhex(cell)
                row[column] = value if value is None or "blob" in kind else from_text(value.decode(), kind)
            found[name].append(row)
        return found


class Mysql(Mariadb):
    """On a server that has a binary log, whether that is MySQL or MariaDB."""

    def __init__(self, server, name):
        super().__init__(server, name)
        self.url = server.url(name)
        self.native = {"plugin": "mysql", "url": self.url}
        self.changes = self.native | {"changes": True}

    def connect(self):
        return self.server.connect(self.name)

    def event_types(self):
        """Those in the last file of the server's log."""
        file = self.query("SHOW BINARY LOGS")[-1][0]
        with self.server.connect() as connection, connection.cursor() as cursor:
            connection.use_unicode = False
            cursor.execute(f"SHOW BINLOG EVENTS IN '{file}'")
            return {row[2].decode() for row in cursor.fetchall()}

    def query(self, text):
        with self.connect() as connection, connection.cursor() as cursor:
            cursor.execute(text)
            return list(cursor.fetchall())


class Sqlite(Database):
    def __init__(self, path):
        super().__init__("sqlite", f"Driver=SQLite3;Database={path.name}", "")
        self.path = path

    def sql(self, text):
        with closing(sqlite3.connect(self.path)) as connection:
            connection.executescript(text)

    def tables(self):
        with closing(sqlite3.connect(self.path)) as connection:
            found = {}
            for (name,) in connection.execute(
                "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
            ).fetchall():
                columns = connection.execute(
                    "SELECT name, lower(type) FROM pragma_table_info(?)", [name]
                ).fetchall()
                found[name] = [
                    {c: from_text(v, kind) for (c, kind), v in zip(columns, row, strict=True)}
                    for row in connection.execute('SELECT * FROM "{}"'.format(name.replace('"', '""')))
                ]
            return found
