"""The app as its command starts it, on loopback."""

import http.client
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlsplit


class App(NamedTuple):
    process: subprocess.Popen
    address: str

    def request(self, path="", method="GET", body=None, **headers):
        """The status and the body. A path that starts with a slash has no token."""
        parts = urlsplit(self.address)
        connection = http.client.HTTPConnection(parts.netloc, timeout=60)
        try:
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request(
                method, path if path[:1] == "/" else parts.path + path, body, headers
            )
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()


def _hear_signals():
    """As in a terminal. A test runner in the background passes them on ignored."""
    for number in signal.SIGINT, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)


@contextmanager
def running(folder, *words):
    """`folder` gets its temporary files."""
    command = [sys.executable, "-m", "cutwise", "app", "--no-browser", *words]
    environment = os.environ | {"TMPDIR": str(folder)}
    hear = _hear_signals if os.name == "posix" else None
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=environment, preexec_fn=hear
    ) as process:
        try:
            yield App(process, process.stdout.readline().strip())
        finally:
            process.terminate()
