"""A real mail server, which insists on STARTTLS and a password, and keeps what it gets."""

import ssl
import subprocess
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.services import free_ports

USER, PASSWORD = "robot", "open-sesame"


def make_certificate(folder):
    """For 127.0.0.1, with its key in the same file."""
    options = "req -x509 -newkey ed25519 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    file = folder / "mail.pem"
    subprocess.run(["openssl", *options.split(), "-keyout", file, "-out", file], check=True, capture_output=True)
    return file


class MailServer:
    """With no certificate it offers no STARTTLS, and would take a password in the clear."""

    def __init__(self, certificate):
        self.mails, self.logins, self.unknown = [], [], set()
        tls = certificate and ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        if tls:
            tls.load_cert_chain(certificate)
        (port,) = free_ports(1)
        self.url = f"mailtos://{USER}:{PASSWORD}@127.0.0.1:{port}?from=rifflebox@example.com"
        secure = {"tls_context": tls, "require_starttls": bool(tls), "auth_require_tls": bool(tls)}
        self._controller = Controller(
            self,
            "127.0.0.1",
            port,
            server_hostname="test",
            authenticator=self._check,
            auth_required=bool(tls),
            **secure,
        )

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    def _check(self, _server, _session, _envelope, _mechanism, given):
        self.logins.append(given)
        return AuthResult(success=given == (USER.encode(), PASSWORD.encode()), handled=False)

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if address in self.unknown:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server, _session, envelope):
        mail = message_from_bytes(envelope.content, policy=policy.default)
        assert envelope.rcpt_tos == [mail["to"]]
        self.mails.append(mail)
        return "250 OK"
