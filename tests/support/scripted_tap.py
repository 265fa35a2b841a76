"""A tap that plays script.json, and notes in call.json what it was given."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

script = json.loads(Path("script.json").read_text())
if "--discover" in sys.argv:
    print(json.dumps({"streams": script["streams"]}, indent=2))
    sys.exit()
files = dict(zip(sys.argv[1::2], map(Path, sys.argv[2::2]), strict=True))
call = {flag[2:]: path.read_text() for flag, path in files.items()}
call |= {
    "paths": [str(path) for path in files.values()],
    "mode": files["--config"].stat().st_mode & 0o777,
    "region": os.environ.get("TAP_REGION"),
    "pids": [os.getpid()],
}
if script.get("child"):
    call["pids"].append(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"]).pid)
Path("call.draft").write_text(json.dumps(call))
Path("call.draft").rename("call.json")
for step in script["steps"]:
    if isinstance(step, str):
        print(step, end="", flush=True)
    elif "type" in step:
        print(json.dumps(step), flush=True)
    elif "log" in step:
        print(step["log"], file=sys.stderr, flush=True)
    elif "exit" in step:
        sys.exit(step["exit"])
    else:
        time.sleep(step["sleep"])
