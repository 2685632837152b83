"""A connection to the broker that keeps itself up, and says once why it is down."""

import logging
import os
import socket
import ssl
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from edge.config import MqttSettings
from edge.errors import EdgeError
from edge.files import read_text

log = logging.getLogger(__name__)

KEEPALIVE_S = 15
PASSWORD_CREDENTIAL = "mqtt-password"
_REFUSALS = {
    132: 'it does not speak MQTT 5. Set protocol = "3.1.1" under [mqtt], or EDGE_MQTT__PROTOCOL=3.1.1',
    134: "it refused the user name or password",
    135: "it refused the user name, password or client certificate",
}


class Link:
    """Callers set paho's own callbacks on `client`, except those for connecting, and then `start` it."""

    def __init__(self, settings: MqttSettings, client_id: str, **client_options: Any) -> None:
        assert settings.url
        parts = urlsplit(settings.url)
        self._host, self._port = parts.hostname or "", parts.port or (8883 if parts.scheme == "mqtts" else 1883)
        self.name = f"{self._host}:{self._port}"
        self.problem: str | None = None
        self.was_refused = False
        """Whether the problem came from a broker that answered, so that waiting will not help."""
        self.on_connected: Callable[[], None] = lambda: None
        self._accepted = self._closing = False
        self._gone = threading.Event()
        protocol = paho.MQTTv5 if settings.protocol == "5" else paho.MQTTv311
        client = self.client = paho.Client(CallbackAPIVersion.VERSION2, client_id, protocol=protocol, **client_options)
        client.suppress_exceptions = True  # one would end paho's thread
        client.connect_timeout = 3
        client.reconnect_delay_set(1, 8)
        client.on_connect, client.on_connect_fail, client.on_disconnect = self._connected, self._failed, self._lost
        client.on_socket_open = lambda _client, _data, sock: sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # type: ignore[attr-defined]
        if username := settings.username or unquote(parts.username or ""):
            client.username_pw_set(username, _stored_password(settings) or unquote(parts.password or "") or None)
        if parts.scheme == "mqtts":
            client.tls_set_context(_tls_context(settings))

    @property
    def is_up(self) -> bool:
        return self._accepted

    def start(self, **connect_options: Any) -> None:
        self.client.connect_async(self._host, self._port, KEEPALIVE_S, **connect_options)
        self.client.loop_start()

    def close(self) -> None:
        """Does not wait for paho's thread, which may be seconds into a connection attempt."""
        self._closing, was_up = True, self._accepted
        self.client.disconnect()
        if was_up:
            self._gone.wait(0.3)  # a process that ends before the goodbye is sent triggers its will

    def _connected(self, _client: paho.Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if reason.is_failure:
            self._report(_REFUSALS.get(reason.value, f"it refused the connection ({reason})"))
            return
        self._accepted, self.was_refused, self.problem = True, False, None
        log.info("Connected to the broker at %s", self.name)
        self.on_connected()

    def _failed(self, _client: paho.Client, _data: Any) -> None:
        error = sys.exc_info()[1]  # paho calls this while it handles the error, and passes nothing on
        if isinstance(error, ssl.SSLCertVerificationError):
            self._report(f"its certificate is not trusted ({error.verify_message}). Check ca_file and the clock")
        else:
            self._report(getattr(error, "strerror", None) or str(error or "no answer"), was_refused=False)

    def _lost(self, _client: paho.Client, _data: Any, _flags: Any, _reason: ReasonCode, _properties: Any) -> None:
        was_up, self._accepted = self._accepted, False
        if self._closing:
            self._gone.set()
        elif was_up:
            self._report("the connection was lost", was_refused=False)
        elif not self.problem:
            self._report(
                "it closed the connection. Check whether it wants mqtts://, a client certificate or MQTT 3.1.1"
            )

    def _report(self, problem: str, was_refused: bool = True) -> None:
        if problem != self.problem and not self._closing:
            log.warning("Broker %s: %s. Retrying.", self.name, problem)
        self.was_refused, self.problem = was_refused, problem


def _stored_password(settings: MqttSettings) -> str | None:
    path = settings.password_file
    if path is None and (folder := os.environ.get("CREDENTIALS_DIRECTORY")):
        credential = Path(folder, PASSWORD_CREDENTIAL)
        path = credential if credential.exists() else None
    return read_text(path, limit_mb=1).rstrip("\r\n") if path else None


def _tls_context(settings: MqttSettings) -> ssl.SSLContext:
    for path in (settings.ca_file, settings.cert_file, settings.key_file):
        if path:
            read_text(path, limit_mb=10)  # ssl's own errors do not name the file
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except ssl.SSLError as error:
        raise EdgeError(f"{settings.ca_file} is not a PEM certificate.") from error
    try:
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except ssl.SSLError as error:
        raise EdgeError(
            f"{settings.cert_file} and key_file are not a PEM certificate and its unencrypted key."
        ) from error
    return context
