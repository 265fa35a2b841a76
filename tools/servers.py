"""Real database servers on free loopback ports, for the tests and the benchmark."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path


def find_program(name: str) -> str | None:
    return shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Server:
    """Runs until it is closed, as another user if we are root."""

    program = ""
    stop_signal = signal.SIGTERM

    def __init__(self) -> None:
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="weir-server-"))
        self.unprivileged: list[str] = []
        if os.geteuid() == 0:
            self._become_nobody()
        self.initialize()
        self.start()

    def _become_nobody(self) -> None:
        nobody = pwd.getpwnam("nobody")
        self.unprivileged = [
            "setpriv",
            f"--reuid={nobody.pw_uid}",
            f"--regid={nobody.pw_gid}",
            "--clear-groups",
        ]
        if (
            subprocess.run([*self.unprivileged, "test", "-x", str(find_program(self.program))]).returncode
            == 0
        ):
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        else:
            # The programs are where only root can go, such as under /root.
            self.unprivileged = ["unshare", f"--map-user={nobody.pw_uid}", f"--map-group={nobody.pw_gid}"]

    def initialize(self) -> None:
        pass

    def arguments(self) -> list[str]:
        raise NotImplementedError

    def client(self, database: str) -> list[str]:
        raise NotImplementedError

    def sql(self, text: str, database: str = "") -> str:
        """Runs statements through the database's own client."""
        done = subprocess.run(self.client(database), input=text, capture_output=True, encoding="utf-8")
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        return done.stdout

    def start(self) -> None:
        command = [*self.unprivileged, str(find_program(self.program)), *self.arguments()]
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder)
        deadline = time.monotonic() + 60
        while True:
            try:
                self.sql("SELECT 1")
                return
            except RuntimeError as error:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    self.process.kill()
                    raise RuntimeError((self.folder / "log").read_text()) from error
                time.sleep(0.1)

    def close(self) -> None:
        self.process.send_signal(self.stop_signal)
        self.process.wait()
        shutil.rmtree(self.folder)


class Postgres(Server):
    program = "postgres"
    stop_signal = signal.SIGQUIT

    def initialize(self) -> None:
        options = ["-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(
            [*self.unprivileged, "initdb", "-D", "data", *options],
            cwd=self.folder,
            check=True,
            capture_output=True,
        )

    def arguments(self) -> list[str]:
        # A zone that is not UTC, so that a value that depends on it shows.
        settings = ["fsync=off", "timezone=Asia/Kathmandu", "max_wal_size=4GB", "unix_socket_directories="]
        return ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), *(f"--{one}" for one in settings)]

    def url(self, database: str) -> str:
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database or 'postgres'}?client_encoding=UTF8"

    def client(self, database: str) -> list[str]:
        return ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", self.url(database)]

    def connection(self, database: str) -> str:
        return f"Driver=psqlodbcw.so;Server=127.0.0.1;Port={self.port};Uid=postgres;Database={database}"


class Mariadb(Server):
    program = "mariadbd"
    stop_signal = signal.SIGKILL

    def arguments(self) -> list[str]:
        return [
            "--no-defaults",
            f"--datadir={self.folder}",
            f"--socket={self.folder}/socket",
            f"--port={self.port}",
            "--bind-address=127.0.0.1",
            "--skip-grant-tables",
            "--character-set-server=utf8mb4",
            "--default-time-zone=+05:45",
            "--innodb-flush-log-at-trx-commit=0",
        ]

    def client(self, database: str) -> list[str]:
        options = [
            "--no-defaults",
            "-h127.0.0.1",
            f"-P{self.port}",
            "-uroot",
            "-NBr",
            "--default-character-set=utf8mb4",
        ]
        return ["mariadb", *options, *([database] if database else [])]

    def connection(self, database: str) -> str:
        return f"Driver=MariaDB Unicode;Server=127.0.0.1;Port={self.port};Uid=root;Database={database}"
