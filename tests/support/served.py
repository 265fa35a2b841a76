"""A running `weir serve`."""

import json
import signal
import urllib.request

import yaml

from tests.support.options import note_manifest
from tests.support.project import wait_for


class Server:
    def __init__(self, project, *manifests):
        self.log, printed = project.folder / "serve.log", project.folder / "serve.out"
        with self.log.open("w") as err, printed.open("w") as out:
            self.process = project.start(
                "serve", *manifests, "--listen=127.0.0.1:0", "--json", stdout=out, stderr=err
            )
        wait_for(lambda: "\n" in printed.read_text())
        self.url = json.loads(printed.read_text().splitlines()[0])["url"]

    def get(self, path):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.url + path) as response:
            return response.read().decode()

    def pipeline(self, name="test"):
        (found,) = (
            one for one in json.loads(self.get("pipelines.json"))["pipelines"] if one["name"].endswith(name)
        )
        return found

    def wait_for_runs(self, name="test", count=1, status="ok"):
        wait_for(lambda: self.pipeline(name)["run_counts"][status] >= count)

    def close(self):
        self.process.send_signal(signal.SIGTERM)
        try:
            assert self.process.wait(60) == 0, self.log.read_text()
        finally:
            self.process.kill()


def other_manifest(project, name, **settings):
    """The project's, under another name."""
    note_manifest(project.settings | settings)
    return project.write(f"{name}.yaml", yaml.safe_dump(project.settings | {"name": name} | settings))
