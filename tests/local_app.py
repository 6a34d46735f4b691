"""The app as its command starts it, on loopback."""

import http.client
import os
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


@contextmanager
def running(folder, *words):
    """`folder` gets its temporary files."""
    command = [sys.executable, "-m", "cutwise", "app", "--no-browser", *words]
    environment = os.environ | {"TMPDIR": str(folder)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield App(process, process.stdout.readline().strip())
        finally:
            process.terminate()
