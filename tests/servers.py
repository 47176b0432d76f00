"""Small servers on loopback, each for the length of a test."""

import asyncio
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer

import pytest


@contextmanager
def http_server(handler):
    """Yield the address of a server whose requests go to `handler`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def sftp_server(folder):
    """Yield the URL of a folder, with the password that opens it."""
    asyncssh = pytest.importorskip("asyncssh")

    class Login(asyncssh.SSHServer):
        def password_auth_supported(self):
            return True

        def validate_password(self, user, password):
            return (user, password) == ("analyst", "hunter2")

    async def listen():
        return await asyncssh.listen(
            "127.0.0.1",
            0,
            server_factory=Login,
            server_host_keys=[asyncssh.generate_private_key("ssh-ed25519")],
            sftp_factory=lambda channel: asyncssh.SFTPServer(channel, chroot=bytes(folder)),
        )

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    server = asyncio.run_coroutine_threadsafe(listen(), loop).result()
    try:
        yield f"sftp://analyst:hunter2@127.0.0.1:{server.get_port()}"
    finally:
        loop.call_soon_threadsafe(server.close)
