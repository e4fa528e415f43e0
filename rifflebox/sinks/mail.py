"""Notices sent by mail, through Apprise. Its `notify` says only that it failed, so its two steps are called here."""

import smtplib
import ssl
from typing import Any

from apprise.exception import AppriseException
from apprise.logger import quiet_logs
from apprise.plugins.email import NotifyEmail, SecureMailMode
from apprise.plugins.email.smtp import AppriseSMTPController

from rifflebox.schemas.errors import DeliveryError, PolicyError
from rifflebox.sinks.render.html import environment
from rifflebox.sinks.render.notices import Notice

_PLUGIN: Any = NotifyEmail  # it has no annotations
_EXAMPLE = "mailtos://USER:PASSWORD@smtp.example.com?from=rifflebox@example.com"
# Apprise reads more, such as `cc` and `pgp`. They would have no effect here, so they are refused.
_OPTIONS = ("from", "reply", "smtp", "mode", "user", "pass")
# In our own words, since a server's may repeat what it was sent.
_CAUSES = {
    smtplib.SMTPAuthenticationError: "it refused the user or password",
    smtplib.SMTPNotSupportedError: "it does not offer STARTTLS, or takes no password",
    ssl.SSLCertVerificationError: "its certificate is not trusted for that host",
}


class MailServer:
    """Its URL holds a password, so no error or log holds any of it."""

    def __init__(self, name: str, variable: str | None, url: str, timeout: int) -> None:
        self._name, self._timeout = name, timeout
        unusable = PolicyError(f"Set {variable} to the mail server of the webhook `{name}`, as in {_EXAMPLE}.")
        try:
            with quiet_logs():
                if not (url.startswith(("mailto://", "mailtos://")) and (parts := _PLUGIN.parse_url(url))):
                    raise unusable
                if parts["targets"] or parts["qsd"].keys() - _OPTIONS:
                    options = ", ".join(_OPTIONS)
                    raise PolicyError(f"{variable} takes no path, and only the options {options}. Escape its password.")
                self._server = server = _PLUGIN(**parts)
        except (AppriseException, ValueError):
            raise unusable from None
        if not server.smtp_host:
            raise unusable
        is_plain = server.secure_mode == SecureMailMode.INSECURE
        if is_plain and server.password and not parts["qsd"].get("mode"):
            raise PolicyError(f"{variable} would send its password unencrypted. Begin it with mailtos://.")

    def send(self, notice: Notice, recipient: str) -> None:
        """Raises DeliveryError unless the server takes it."""
        server = self._server
        name, sender = server.from_addr
        with quiet_logs():
            (mail,) = _PLUGIN.prepare_emails(
                # The dot is not ASCII, so all of this is encoded, and no title can pass for an encoded word.
                subject=f"Rifflebox · {notice.heading}",
                body=environment("rifflebox.sinks.render").get_template("mail.html").render(notice=notice),
                from_addr=(name if name and name != server.app_id else "Rifflebox", sender),
                to=[(False, recipient)],
                reply_to=server.reply_to,
                headers={"Auto-Submitted": "auto-generated"},
            )
            try:
                with AppriseSMTPController(
                    server.smtp_host, server.port, server.secure_mode, server.user, server.password, True, self._timeout
                ) as connection:
                    is_taken = connection.sendmail(sender, mail.to_addrs, mail.body)
            except (OSError, ValueError) as error:
                cause = _CAUSES.get(type(error)) or getattr(error, "strerror", None) or type(error).__name__
                raise DeliveryError(f"The mail server of `{self._name}` cannot be used ({cause}).") from None
        if not is_taken:
            raise DeliveryError(f"The mail server of `{self._name}` did not take the mail to {recipient}.")
