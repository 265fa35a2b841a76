"""A Singer tap in plain Python: it pages through the tickets of server.py, and keeps a bookmark."""

import argparse
import json
import sys
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

SCHEMA = {
    "type": "object",
    "properties": {
        "id": {"type": "integer"},
        "subject": {"type": "string"},
        "status": {"type": "string"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "updated_at": {"type": "string", "format": "date-time"},
    },
}


def send(**message: object) -> None:
    print(json.dumps(message), flush=True)


def sync(url: str, bookmark: dict[str, object]) -> None:
    send(type="SCHEMA", stream="tickets", schema=SCHEMA, key_properties=["id"])
    more = True
    while more:
        with urlopen(f"{url}/tickets?{urlencode(bookmark)}", timeout=30) as response:
            page = json.load(response)
        print(f"got {len(page['tickets'])} tickets", file=sys.stderr)
        for ticket in page["tickets"]:
            send(type="RECORD", stream="tickets", record=ticket)
            bookmark = {"since": ticket["updated_at"], "after": ticket["id"]}
        # Weir stores it in the same commit as the records before it.
        send(type="STATE", value={"bookmarks": {"tickets": bookmark}})
        more = page["more"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--discover", action="store_true")
    for name in ("--config", "--catalog", "--state"):
        parser.add_argument(name, type=lambda path: json.loads(Path(path).read_text()), default={})
    given = parser.parse_args()
    if given.discover:
        send(
            streams=[
                {"stream": "tickets", "tap_stream_id": "tickets", "schema": SCHEMA, "key_properties": ["id"]}
            ]
        )
    else:
        sync(given.config["url"], given.state.get("bookmarks", {}).get("tickets", {}))


if __name__ == "__main__":
    main()
