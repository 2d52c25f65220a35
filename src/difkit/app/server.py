"""Start the server, and leave nothing behind when it stops."""

import logging
import signal
import socket
import tempfile
import threading
import warnings
import webbrowser
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from waitress.server import create_server

from difkit.app.guard import ADDRESS, Guard
from difkit.app.opening import named
from difkit.app.routes import create_app
from difkit.app.workspace import MOST_UPLOAD_BYTES, Workspace
from difkit.errors import InputError, Remedy

# The last two are sent when a terminal's window is closed, on Unix and on Windows.
_ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


def serve(files: Sequence[str], port: int, *, open_browser: bool) -> None:
    """Serve until a signal ends it, starting with any `files` open. Port 0 is any free one."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", ".*have been cancelled", module="joblib")
    with (
        suppress(KeyboardInterrupt),
        _listening(port) as listener,
        tempfile.TemporaryDirectory(prefix="difkit-", ignore_cleanup_errors=True) as folder,
        closing(Workspace(Path(folder))) as workspace,
    ):
        for name in _ENDING_SIGNALS:
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), signal.default_int_handler)
        # The server's buffers for uploads are then in the private folder too.
        tempfile.tempdir = folder
        first = named(workspace, files) if files else workspace.steps[0]
        guard = Guard(create_app(workspace, first), listener.getsockname()[1])
        server = create_server(guard, sockets=[listener], threads=12, max_request_body_size=MOST_UPLOAD_BYTES)
        print(f"difkit is ready at {guard.link}\nKeep this window open. Ctrl-C stops it.", flush=True)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=(guard.single_use_link(),), daemon=True).start()
        server.run()


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((ADDRESS, port))
    except OSError as error:
        cause = f"Port {port} cannot be used: {error.strerror}."
        raise InputError(cause, Remedy("Use a free port", {"port": None})) from None
