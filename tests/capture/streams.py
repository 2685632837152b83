"""Network cameras on loopback that a test can stall, drop and bring back."""

import contextlib
import socket
import threading
import time

import av

from tests.support import swaying, write_video


@contextlib.contextmanager
def serving(send):
    """Calls `send` with each client's socket, on a thread of its own. Gives the port."""

    def serve(client):
        with client, contextlib.suppress(OSError):
            send(client)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=serve, args=(server.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=accept, daemon=True).start()
        try:
            yield server.getsockname()[1]
        finally:
            server.shutdown(socket.SHUT_RDWR)


class NetworkCamera:
    """Sends H.264 in a transport stream, at 15 fps, to whoever connects."""

    def __init__(self, folder, hang_up_after=None):
        path = write_video(folder / "stream.ts", swaying(30, size_wh=(128, 72)))
        with av.open(str(path)) as container:
            starts = [packet.pos for packet in container.demux() if packet.size]
        content = path.read_bytes()
        self._frames = [content[start:end] for start, end in zip([0, *starts[1:]], starts[1:], strict=False)]
        self.mode, self.connections, self._hang_up_after = "sending", 0, hang_up_after
        self._stack = contextlib.ExitStack()
        self.url = f"tcp://127.0.0.1:{self._stack.enter_context(serving(self._send))}"

    def close(self):
        self.mode = "dropping"
        self._stack.close()

    def _send(self, client):
        self.connections += 1
        started = time.monotonic()
        for number, frame in enumerate(self._frames[: self._hang_up_after]):
            while self.mode == "stalled":
                time.sleep(0.05)
            if self.mode == "dropping":
                return
            client.sendall(frame)
            if not self._hang_up_after:
                time.sleep(max(started + (number + 1) / 15 - time.monotonic(), 0))
