"""A running `weir run --follow`."""

import json
import signal
from contextlib import contextmanager

from tests.support.project import wait_for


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
