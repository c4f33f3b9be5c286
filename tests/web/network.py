"""A phone's network: a loopback port that forwards to one server, until it is switched off."""

import socket
import threading
from contextlib import suppress


class Network:
    """A context manager. Switching it off also cuts the connections that are open."""

    def __init__(self, target):
        self.target = target
        self._on = True
        self._open = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.switch(on=False)
        _cut(self._listener)

    def switch(self, *, on):
        self._on = on
        while not on and self._open:
            _cut(self._open.pop())

    def _accept(self):
        with suppress(OSError):
            while True:
                self._forward(self._listener.accept()[0])

    def _forward(self, near):
        try:
            if not self._on:
                raise ConnectionRefusedError
            far = socket.create_connection(("127.0.0.1", self.target))
        except OSError:
            near.close()
            return
        self._open += [near, far]
        for ends in ((near, far), (far, near)):
            threading.Thread(target=_copy, args=ends, daemon=True).start()


def _copy(source, target):
    with suppress(OSError):
        while data := source.recv(2**16):
            target.sendall(data)
    _cut(target)


def _cut(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
