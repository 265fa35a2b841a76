"""Runs weir-conformance."""

import json
import os
import subprocess

import yaml

from tests.support.project import BUILD, Outcome, Project


def conformance(folder, library, *arguments, config=None, env=None, program=BUILD / "bin/weir-conformance"):
    if isinstance(config, dict):
        (folder / "conformance.yaml").write_text(yaml.safe_dump(config))
        config = folder / "conformance.yaml"
    command = [program, library, *arguments, *(["--config", config] if config else [])]
    environment = Project(folder).env | {"PATH": os.environ["PATH"]} | (env or {})
    done = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=folder, timeout=900)
    return Outcome(done.returncode, done.stdout, done.stderr)


def require_passes(folder, library, *arguments, **options):
    """Gives the names of the checks that passed."""
    outcome = conformance(folder, library, "--json", "--timeout=10m", *arguments, **options)
    checks = outcome.json["checks"]
    wrong = [
        one
        for one in checks
        if one["status"] not in ("passed", "skipped") or "needs options" in one["detail"]
    ]
    assert not wrong and outcome.status == 0, "\n".join(
        json.dumps([one["component"], one["name"], one["detail"]]) for one in wrong
    )
    return {one["name"] for one in checks if one["status"] == "passed"}
