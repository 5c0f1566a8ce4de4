"""With this folder on PYTHONPATH, every Python process logs the addresses that it uses, and may use only loopback."""

import os
import sys

WORKERS_PORT = os.environ.get("PREFECT__CONTROL_PORT")  # through which Prefect's worker talks to this run


def watch(event, arguments):
    if event in ("socket.bind", "socket.connect", "socket.sendto"):
        address = arguments[1]
    elif event == "socket.getaddrinfo":
        address = arguments[:2]
    else:
        return
    if isinstance(address, tuple) and str(address[1]) != WORKERS_PORT:
        host = address[0].decode() if isinstance(address[0], bytes) else address[0]
        with open(os.environ["WATCH_LOG"], "a") as log:  # noqa: PTH123
            print(event, host, address[1], file=log)
        if host not in ("127.0.0.1", "::1"):
            raise PermissionError(f"{host} is not loopback")


sys.addaudithook(watch)
