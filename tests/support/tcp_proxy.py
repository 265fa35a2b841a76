"""Stands before a real database, to break its connections."""

import socket
import threading
from contextlib import suppress


class TcpProxy:
    """`loses_answer(sent)` sees all that a connection has sent so far. If it is true, the server still gets it, but
    the client is cut off in place of the answer. `stalls(sent)` is alike, but then nothing more is passed on
    either way, and the connection stays open."""

    def __init__(self, port):
        self.loses_answer = lambda sent: False
        self.stalls = lambda sent: False
        self.server_port = port
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                threading.Thread(target=self.serve, args=[client], daemon=True).start()

    def serve(self, client):
        is_lost, is_stalled = threading.Event(), threading.Event()

        def forward_requests():
            sent = b""
            with suppress(OSError):
                while data := client.recv(65536):
                    if self.loses_answer(sent := sent + data):
                        is_lost.set()
                    if not is_stalled.is_set() and self.stalls(sent):
                        is_stalled.set()
                    if not is_stalled.is_set():
                        server.sendall(data)
                server.shutdown(socket.SHUT_WR)

        with client, socket.create_connection(("127.0.0.1", self.server_port)) as server, suppress(OSError):
            threading.Thread(target=forward_requests, daemon=True).start()
            while (data := server.recv(65536)) and not is_lost.is_set():
                if not is_stalled.is_set():
                    client.sendall(data)
            client.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
