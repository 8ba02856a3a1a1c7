"""The ways in which Countersign sends something itself. Each tells "not sent" from "cannot know"."""

import hmac
import json
import mimetypes
import os
import shutil
import smtplib
import ssl
import subprocess
import time
from contextlib import closing, suppress
from email.errors import MessageError
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate
from pathlib import Path

from governance.config.gates import Sender, Smtp
from governance.config.home import Home
from governance.config.settings import PREFIX, Settings
from governance.errors import BadRequest
from governance.gates import attachments, payloads
from governance.gates.payloads import Payload
from governance.hook.matching import address, recipients, values_at
from governance.review.proposals import Proposal


class NotSent(Exception):
    """It certainly did not go out."""


class Uncertain(Exception):
    """It may have gone out."""


def send(sender: Sender, proposal: Proposal, key: str, settings: Settings, home: Home) -> None:
    """`key` is the same for every attempt at this proposal, and for no other."""
    if problem := missing(sender, settings):
        raise NotSent(problem)
    payload = payloads.of(proposal)
    if sender.smtp:
        _by_smtp(sender.smtp, payload, key, settings, home, sender.timeout_seconds)
        return
    files = [{"name": Path(e.path).name, "path": str(attachments.copy_of(home, e))} for e in payload.attachments]
    described = {"id": proposal.id, "kind": proposal.kind, "agent": proposal.agent, "idempotency_key": key}
    body = json.dumps({**described, **payload.released, **({"attachments": files} if files else {})}).encode()
    if sender.webhook:
        _by_webhook(sender.webhook, body, key, settings, sender.timeout_seconds)
    else:
        _by_command(sender.command or (), body, home, sender.timeout_seconds)


def missing(sender: Sender, settings: Settings) -> str | None:
    """What the operator still has to set up, if anything."""
    if sender.webhook and not settings.webhook_secret:
        return "Set COUNTERSIGN_WEBHOOK_SECRET, which signs the webhook"
    if sender.smtp and sender.smtp.username and not settings.smtp_password:
        return "Set COUNTERSIGN_SMTP_PASSWORD"
    if sender.command and not shutil.which(os.path.expanduser(sender.command[0])):
        return f"Install {sender.command[0]}, or give its full path"
    return None


def can_send(sender: Sender, payload: Payload) -> bool:
    """SMTP takes a held call only if it can send all that the card shows. Any other goes by a permit."""
    if not sender.smtp:
        return True
    keys = {key for key, value in payload.input.items() if value} - {"to", "cc", "bcc", "subject", "attachments"}
    files_are_read = len(values_at(payload.input, "attachments")) == len(payload.attachments)
    is_plain = payload.kind == payloads.DRAFT and keys == {payload.body_path} and payload.body_path != "html"
    with suppress(BadRequest):
        return is_plain and files_are_read and payload.subject.isprintable() and bool(mail_addresses(payload.party))
    return False


def mail_addresses(written: str) -> list[Address]:
    """Strictly one address between commas, so that what the card shows is who gets it."""
    try:
        found = [
            Address(addr_spec=_bare(each.strip())) for each in written.replace(";", ",").split(",") if each.strip()
        ]
    except (ValueError, MessageError, IndexError, AttributeError):
        found = []
    if not found or not written.isprintable() or not all(each.domain for each in found):
        raise BadRequest("to: should be e-mail addresses, separated by commas.")
    return found


def _bare(written: str) -> str:
    return written[written.index("<") + 1 : -1] if address(written) != written.lower() and "<" in written else written


def _compose(smtp: Smtp, payload: Payload, key: str, home: Home) -> tuple[EmailMessage, list[str]]:
    if payload.body_path is None:
        raise BadRequest("it has no text that SMTP could send")
    everyone = mail_addresses(payload.party)
    copies, blind = (
        [
            each
            for value in recipients({"fields": {}}, {name: payload.input.get(name)})
            for each in mail_addresses(value)
        ]
        for name in ("cc", "bcc")
    )
    message = EmailMessage()  # its policy refuses a line break in any header
    message["From"], message["Subject"], message["Date"] = smtp.from_address, payload.subject, formatdate(usegmt=True)
    message["To"] = [each for each in everyone if each not in copies + blind]
    if copies:
        message["Cc"] = copies
    message["Message-ID"] = f"<{key}@{mail_addresses(smtp.from_address)[0].domain}>"
    message.set_content(payload.body, cte="quoted-printable")
    for each in payload.attachments:
        main, _, sub = (mimetypes.guess_type(each.path)[0] or "application/octet-stream").partition("/")
        content = attachments.copy_of(home, each).read_bytes()
        message.add_attachment(content, maintype=main, subtype=sub, filename=Path(each.path).name)
    return message, [each.addr_spec for each in everyone]


def _by_smtp(smtp: Smtp, payload: Payload, key: str, settings: Settings, home: Home, timeout: float) -> None:
    is_under_way = False
    try:
        message, envelope = _compose(smtp, payload, key, home)
        if smtp.security == "tls":
            server: smtplib.SMTP = smtplib.SMTP_SSL(
                smtp.host, smtp.port, timeout=timeout, context=ssl.create_default_context()
            )
        else:
            server = smtplib.SMTP(smtp.host, smtp.port, timeout=timeout)
        with closing(server):
            if smtp.security == "starttls":
                server.starttls(context=ssl.create_default_context())
            if smtp.username:
                server.login(smtp.username, settings.smtp_password.get_secret_value() if settings.smtp_password else "")
            server.ehlo_or_helo_if_needed()
            is_under_way = True
            refused = server.send_message(message, to_addrs=envelope)
    except (smtplib.SMTPResponseException, smtplib.SMTPRecipientsRefused, smtplib.SMTPNotSupportedError) as error:
        raise NotSent(f"the mail server refused it ({error})") from None
    except (OSError, ValueError, BadRequest) as error:
        raise (Uncertain if is_under_way else NotSent)(f"SMTP: {error}") from None
    if refused:
        raise Uncertain(f"the mail server took it, but not for {', '.join(refused)}")


def _by_webhook(url: str, body: bytes, key: str, settings: Settings, timeout: float) -> None:
    import httpx

    assert settings.webhook_secret
    moment = str(int(time.time()))
    signature = hmac.new(settings.webhook_secret.get_secret_value().encode(), f"{moment}.".encode() + body, "sha256")
    headers = {"Content-Type": "application/json", "Idempotency-Key": key, "Countersign-Timestamp": moment}
    headers["Countersign-Signature"] = f"sha256={signature.hexdigest()}"
    try:
        with httpx.stream("POST", url, content=body, headers=headers, timeout=timeout) as response:
            status = response.status_code
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL):
        raise NotSent("the webhook cannot be reached") from None
    except httpx.HTTPError as error:
        raise Uncertain(f"the webhook did not answer ({type(error).__name__})") from None
    if not 200 <= status < 300:
        raise (NotSent if 400 <= status < 500 else Uncertain)(f"the webhook answered {status}")


def _by_command(command: tuple[str, ...], body: bytes, home: Home, timeout: float) -> None:
    environment = {name: value for name, value in os.environ.items() if not name.startswith((PREFIX, "SUPERVISOR_"))}
    arguments = [os.path.expanduser(command[0]), *command[1:]]
    try:
        done = subprocess.run(
            arguments, input=body, capture_output=True, timeout=timeout, env=environment, cwd=home.root
        )
    except subprocess.TimeoutExpired:
        raise Uncertain(f"{command[0]} did not end in time") from None
    except OSError as error:
        raise NotSent(f"{command[0]} cannot be started: {error.strerror}") from None
    if done.returncode < 0:
        raise Uncertain(f"{command[0]} was killed")
    if done.returncode:
        raise NotSent(f"{command[0]} exited with {done.returncode}: {done.stderr.decode(errors='replace')[:2000]}")
