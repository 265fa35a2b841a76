"""A Trino coordinator and one worker on loopback, whose catalog `lake` is Iceberg on MinIO and PostgreSQL."""

import json
import signal
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tools.cache import CACHE
from tools.servers import Server, free_port

HOME = CACHE / "trino"


def request(url: str, body: str | None = None) -> Any:
    headers = {"X-Trino-User": "weir", "X-Trino-Client-Capabilities": "PARAMETRIC_DATETIME"}
    asked = urllib.request.Request(url, body.encode() if body else None, headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(asked, timeout=120) as reply:
        return json.load(reply)


class Node(Server):
    program = str(HOME / "bin/java")
    stop_signal = signal.SIGKILL
    patience = 300

    def __init__(self, name: str, coordinator_port: int, catalogs: dict[str, dict[str, str]]) -> None:
        self.name, self.coordinator_port, self.catalogs = name, coordinator_port, catalogs
        super().__init__()

    def initialize(self) -> None:
        coordinates = self.name == "coordinator"
        self.port = self.coordinator_port if coordinates else self.port
        config = {
            "coordinator": str(coordinates).lower(),
            "http-server.http.port": str(self.port),
            "http-server.log.enabled": "false",
            "discovery.uri": f"http://127.0.0.1:{self.coordinator_port}",
            "node.environment": "test",
            "node.id": self.name,
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "plugin.dir": str(self.folder / "plugin"),
            "task.concurrency": "1",
        } | ({"node-scheduler.include-coordinator": "false"} if coordinates else {})
        (self.folder / "etc/catalog").mkdir(parents=True)
        (self.folder / "plugin").mkdir()
        for name, settings in [("config", config), *((f"catalog/{n}", s) for n, s in self.catalogs.items())]:
            lines = "".join(f"{key}={value}\n" for key, value in settings.items())
            (self.folder / f"etc/{name}.properties").write_text(lines)
        for plugin in (settings["connector.name"] for settings in self.catalogs.values()):
            (self.folder / "plugin" / plugin).symlink_to(HOME / "opt/trino-server/plugin" / plugin)

    def arguments(self) -> list[str]:
        # For short work on few cores.
        quick = """-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m
            -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote -Xms1G -Xmx2G"""
        main = ["-cp", f"{HOME}/opt/trino-server/lib/*", "io.trino.server.TrinoServer"]
        return [*quick.split(), "-Djdk.attach.allowAttachSelf=true", "-Dconfig=etc/config.properties", *main]

    def environment(self) -> dict[str, str]:
        return {"AWS_EC2_METADATA_DISABLED": "true"}

    def probe(self) -> None:
        if request(f"http://127.0.0.1:{self.port}/v1/info")["starting"]:
            raise RuntimeError("it is starting")


class Trino:
    def __init__(self, catalog_port: int, database: str, warehouse: str, s3: dict[str, str]) -> None:
        """The catalog's own tables must be there."""
        lake = {
            "connector.name": "iceberg",
            "iceberg.catalog.type": "jdbc",
            "iceberg.jdbc-catalog.catalog-name": "lake",
            "iceberg.jdbc-catalog.driver-class": "org.postgresql.Driver",
            "iceberg.jdbc-catalog.connection-url": f"jdbc:postgresql://127.0.0.1:{catalog_port}/{database}",
            "iceberg.jdbc-catalog.connection-user": "postgres",
            "iceberg.jdbc-catalog.default-warehouse-dir": warehouse,
            "iceberg.register-table-procedure.enabled": "true",
            "fs.hadoop.enabled": "false",
            "fs.native-s3.enabled": "true",
            "s3.endpoint": s3["endpoint"],
            "s3.region": s3["region"],
            "s3.path-style-access": "true",
            "s3.aws-access-key": s3["access_key"],
            "s3.aws-secret-key": s3["secret_key"],
        }
        catalogs = {"lake": lake, "tpch": {"connector.name": "tpch"}}
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        with ThreadPoolExecutor() as pool:
            self.coordinator, self.worker = pool.map(
                lambda name: Node(name, port, catalogs), ["coordinator", "worker"]
            )
        self.wait_for_worker()

    def sql(self, statement: str) -> list[list[Any]]:
        reply, rows = request(self.url + "/v1/statement", statement), []
        while "nextUri" in reply:
            reply = request(reply["nextUri"])
            rows += reply.get("data", [])
        if "error" in reply:
            raise RuntimeError(reply["error"]["message"])
        return rows

    def wait_for_worker(self) -> None:
        for tries_left in reversed(range(120)):
            try:
                self.sql("SELECT count(*) FROM tpch.tiny.region")
                return
            except RuntimeError:
                if tries_left == 0:
                    raise
                time.sleep(1)

    def close(self) -> None:
        self.worker.close()
        self.coordinator.close()
