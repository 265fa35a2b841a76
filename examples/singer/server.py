"""A small REST service of tickets, on loopback, for the tap to read.

GET /tickets?since=TIME&after=ID gives a page of those changed after that point, oldest first. The tickets are those of
a JSON file, which is read anew for each request. With --throttle, every third request is told to wait.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlparse

PAGE_SIZE = 2


class Tickets(BaseHTTPRequestHandler):
    requests = 0

    def do_GET(self) -> None:
        Tickets.requests += 1
        if "--throttle" in sys.argv and Tickets.requests % 3 == 0:
            self.send_response(429)
            self.send_header("Retry-After", "0")
            self.end_headers()
            return
        query = dict(parse_qsl(urlparse(self.path).query))
        start = (query.get("since", ""), int(query.get("after", 0)))
        tickets = sorted(
            json.loads(Path(sys.argv[1]).read_text()), key=lambda one: (one["updated_at"], one["id"])
        )
        later = [one for one in tickets if (one["updated_at"], one["id"]) > start]
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"tickets": later[:PAGE_SIZE], "more": len(later) > PAGE_SIZE}).encode())


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", int(sys.argv[2])), Tickets)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
