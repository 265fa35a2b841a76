"""A proxy on loopback that counts the bytes that pass, and can delay them as a long way would."""

import queue
import socket
import threading
import time
from contextlib import suppress


class Relay:
    def __init__(self, port: int, round_trip: float = 0) -> None:
        self.server_port = port
        self.delay = round_trip / 2
        self.sent = self.received = 0  # As the clients see it.
        self.lock = threading.Lock()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def in_place_of_server(self, url: str) -> str:
        return url.replace(f":{self.server_port}/", f":{self.port}/")

    def take_count(self) -> int:
        """Of the bytes either way, since it was last taken."""
        with self.lock:
            count, self.sent, self.received = self.sent + self.received, 0, 0
        return count

    def close(self) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self.listener.accept()[0]], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, socket.create_connection(("127.0.0.1", self.server_port)) as server:
            requests = threading.Thread(target=self._pass_on, args=[client, server, True], daemon=True)
            requests.start()
            self._pass_on(server, client, False)
            requests.join()

    def _pass_on(self, source: socket.socket, to: socket.socket, is_request: bool) -> None:
        under_way: queue.Queue[tuple[float, bytes]] = queue.Queue(maxsize=16)

        def deliver() -> None:
            for due, data in iter(under_way.get, (0, b"")):
                time.sleep(max(0, due - time.monotonic()))
                with suppress(OSError):
                    to.sendall(data)
            with suppress(OSError):
                to.shutdown(socket.SHUT_WR)

        to.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        delivery = threading.Thread(target=deliver, daemon=True)
        delivery.start()
        with suppress(OSError):
            while data := source.recv(1 << 20):
                with self.lock:
                    self.sent += len(data) * is_request
                    self.received += len(data) * (not is_request)
                under_way.put((time.monotonic() + self.delay, data))
        under_way.put((0, b""))
        delivery.join()
