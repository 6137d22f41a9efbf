"""Starting the server."""

import ipaddress
import logging
import os
import secrets
import socket
from importlib.util import find_spec
from pathlib import Path

from tellapart.graphs.opening import GraphLike
from tellapart.storage.errors import InputError

logger = logging.getLogger(__name__)

TOKEN_VARIABLE = "TELLAPART_TOKEN"


def serve(
    model: str | Path,
    *,
    host: str = "127.0.0.1",
    port: int = 7860,
    token: str | None = None,
    public: bool = False,
    graph: GraphLike | None = None,
    title: str | None = None,
    trust_remote_code: bool = False,
) -> None:
    """Serve a model's page and API until the process is interrupted. It needs the extra `tellapart[serve]`.

    Args:
        model: A model folder or a Hub id.
        host: The address to listen on. With the default, only this machine can connect.
        port: With 0, a free one is chosen.
        token: What every request must give. The default is the environment's `TELLAPART_TOKEN`, if that is set.
            Failing both, a server that other machines can reach makes one and logs it.
        public: Make no token, so that anyone who can reach the port can use the model and read its whole graph.
        graph: A graph folder, a file of triples or tables, in place of the model's own graph.
        title: The page's heading. The default is the name of the model's folder.
        trust_remote_code: Run the `model_class` in the model's folder, if it has one.

    >>> serve("runs/model", port=8000)
    """
    if missing := [name for name in ("gradio", "fastapi", "uvicorn") if not find_spec(name)]:
        raise InputError(
            f'Serving needs {missing[0]}, which is not installed. Run `pip install "tellapart[serve]"`, or in a clone '
            '`pip install ".[serve]"`.'
        )
    token = (token or os.environ.get(TOKEN_VARIABLE, "")).strip() or None
    with _bound(host, port) as listener:  # First, so that a port in use is found before the model is loaded.
        address, port = listener.getsockname()[:2]
        is_local = ipaddress.ip_address(address).is_loopback and not public
        if public and not token:
            logger.warning(f"Anyone who can reach port {port} can use the model and read its whole graph.")
        elif not is_local and not token:
            token = secrets.token_hex(16)
            logger.warning(  # Python shows nothing lower to a program that has not set up logging.
                f"Other machines can connect, so visitors must give this token, in a browser as the password: {token}\n"
                f"To choose your own, set {TOKEN_VARIABLE}. To serve everyone without one, give --public."
            )
        logger.info(f"Loading {model}.")
        import uvicorn

        from tellapart.server.app import make_app
        from tellapart.server.served_model import ServedModel

        app = make_app(ServedModel(model, graph, title, trust_remote_code), token, is_local)
        listener.listen()
        shown = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else host
        url = f"http://{f'[{shown}]' if ':' in shown else shown}:{port}"
        logger.info(f"The page is at {url}, and the API is described at {url}/docs. Press Ctrl+C to stop.")
        # An open page holds a connection for as long as it is open, so a shutdown cannot wait for all of them.
        config = uvicorn.Config(app, log_level="error", access_log=False, ws="none", timeout_graceful_shutdown=2)
        uvicorn.Server(config).run([listener])


def _bound(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"--port is {port}. Give a number from 1 to 65535, or 0 for any free port.")
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        # asyncio sends small answers without delay only if the socket names its protocol.
        listener = socket.socket(family, kind, protocol)
    except (OSError, UnicodeError) as error:
        raise InputError(f'--host "{host}" is not an address. Give 127.0.0.1, or 0.0.0.0 for all.') from error
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise InputError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Give another --port or --host."
        ) from error
    return listener
