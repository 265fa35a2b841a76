"""MySQL and MariaDB with a binary log and with users, for the tests and the benchmark."""

import shutil
import subprocess
from pathlib import Path

import pymysql

from tools import debian
from tools.cache import CACHE
from tools.servers import Mariadb, find_program

FLAVOURS = ["mariadb", "mysql-8", "mysql-9"]


class LoggingServer(Mariadb):
    """`settings` come after those that Weir's guide asks for, and so overrule them."""

    def __init__(self, flavour: str, *settings: str) -> None:
        self.flavour, self.settings = flavour, settings
        self.is_mariadb = flavour == "mariadb"
        self.program = "mariadbd" if self.is_mariadb else str(CACHE / flavour / "bin/mysqld")
        super().__init__()

    def _arguments_of_data(self) -> list[str]:
        small = "--innodb-log-file-size=16M" if self.is_mariadb else "--innodb-redo-log-capacity=16M"
        places = [f"--datadir={self.folder}/data", f"--tmpdir={self.folder}"]
        return ["--no-defaults", *places, small, "--innodb-flush-method=nosync", "--innodb-doublewrite=0"]

    def initialize(self) -> None:
        command = [*self.unprivileged, str(find_program(self.program)), *self._arguments_of_data()]
        script = ""
        if self.is_mariadb:
            (self.folder / "data").mkdir()
            shutil.chown(self.folder / "data", self.folder.stat().st_uid)
            script = "CREATE DATABASE mysql;\nUSE mysql;\nSET @auth_root_socket = NULL;\n"
            for part in ("system_tables", "system_tables_data"):
                script += Path(str(debian.find(f"usr/share/mysql/mysql_{part}.sql"))).read_text()
        command.append("--bootstrap" if self.is_mariadb else "--initialize-insecure")
        done = subprocess.run(command, input=script, cwd=self.folder, capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(done.stderr)

    def arguments(self) -> list[str]:
        options = f"""--socket={self.folder}/socket --port={self.port} --bind-address=127.0.0.1 --server-id={self.port}
            --character-set-server=utf8mb4 --default-time-zone=+05:45 --innodb-flush-log-at-trx-commit=2 --sync-binlog=0
            --max-allowed-packet=64M --log-bin=binlog --binlog-format=ROW --binlog-row-metadata=FULL """
        options += (
            "--log-slave-updates"
            if self.is_mariadb
            else "--mysqlx=OFF --gtid-mode=ON --enforce-gtid-consistency=ON --local-infile"
        )
        return [*self._arguments_of_data(), *options.split(), *self.settings]

    def client(self, database: str) -> list[str]:
        # MySQL's way of logging in is a plugin, which Debian's client has in another package.
        command, *options = super().client(database)
        return [
            command,
            options[0],
            f"--plugin-dir={CACHE}/env/lib/mariadb/plugin",
            "--comments",
            "--local-infile",
            *options[1:],
        ]

    def url(self, database: str, user: str = "root") -> str:
        return f"mysql://{user}@127.0.0.1:{self.port}/{database}"

    def connect(self, database: str = "") -> "pymysql.Connection[pymysql.cursors.Cursor]":
        return pymysql.connect(
            unix_socket=f"{self.folder}/socket",
            user="root",
            database=database or None,
            autocommit=True,
            init_command="SET time_zone = '+00:00'",
        )

    def crash(self) -> None:
        self.stop()
        self.start()

    def gtids(self) -> str:
        return self.sql(
            f"SELECT @@global.{'gtid_binlog_pos' if self.is_mariadb else 'gtid_executed'}"
        ).strip()

    def replicate(self, primary: "LoggingServer") -> None:
        """From the start of its log."""
        if self.is_mariadb:
            self.sql(f"""CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = {primary.port}, MASTER_USER = 'root',
                MASTER_USE_GTID = slave_pos; START REPLICA""")
        else:
            self.sql(f"""CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = {primary.port},
                SOURCE_USER = 'root', SOURCE_AUTO_POSITION = 1; START REPLICA""")

    def catch_up_with(self, primary: "LoggingServer") -> None:
        wait = "MASTER_GTID_WAIT" if self.is_mariadb else "WAIT_FOR_EXECUTED_GTID_SET"
        if self.sql(f"SELECT {wait}('{primary.gtids()}', 600)") != "0\n":
            raise RuntimeError(self.sql("SHOW REPLICA STATUS"))
