"""Sends an approved payload by SMTP, webhook or command.

A failure raises NotSent if it certainly did not go out, and Uncertain otherwise.
"""

import hmac
import json
import os
import shutil
import smtplib
import ssl
import subprocess
import time
from contextlib import closing
from pathlib import Path

from governance.config import proxies
from governance.config.gates import Sender, Smtp
from governance.config.home import Home
from governance.config.settings import PREFIX, Settings
from governance.errors import BadRequest
from governance.gates import attachments, headers, mail, payloads
from governance.gates.payloads import Payload
from governance.hook.matching import values_at
from governance.review.proposals import Proposal

_MAIL_FIELDS = {"to", "cc", "bcc", "subject", "attachments"}


class NotSent(Exception):
    """It certainly did not go out."""


class Uncertain(Exception):
    """It may have gone out."""


def send(
    sender: Sender, proposal: Proposal, key: str, settings: Settings, home: Home
) -> None:
    """`key` is the same for every attempt at this proposal, and for no other."""
    if problem := missing(sender, settings):
        raise NotSent(problem)
    payload = payloads.of(proposal)
    try:
        headers.refuse_ambiguous(payload)
        contents = [
            attachments.kept_content(home, attachment)
            for attachment in payload.attachments
        ]
        if sender.smtp:
            built = mail.build(sender.smtp.from_address, payload, key, contents)
            _by_smtp(sender.smtp, built, settings, sender.timeout_seconds)
            return
    except BadRequest as error:
        raise NotSent(str(error)) from None
    body = _json_body(proposal, payload, key, home)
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


def check(sender: Sender, payload: Payload) -> None:
    """Raise BadRequest if what this sender would send could differ from the card."""
    headers.refuse_ambiguous(payload)
    if sender.smtp:
        no_contents = [b""] * len(payload.attachments)
        mail.build(sender.smtp.from_address, payload, "trial", no_contents)


def can_send(sender: Sender, payload: Payload) -> bool:
    """A sender takes a held call only if it can send all that the card shows. Any other goes by a permit."""
    if sender.smtp and not _is_plain_mail(payload):
        return False
    try:
        check(sender, payload)
    except BadRequest:
        return False
    return True


def _is_plain_mail(payload: Payload) -> bool:
    if payload.kind != payloads.DRAFT or payload.body_path == "html":
        return False
    filled = {key for key, value in payload.input.items() if value}
    if filled - _MAIL_FIELDS != {payload.body_path}:
        return False
    if len(values_at(payload.input, "attachments")) != len(payload.attachments):
        return False
    return payload.subject.isprintable()


def _json_body(proposal: Proposal, payload: Payload, key: str, home: Home) -> bytes:
    body = {
        "id": proposal.id,
        "kind": proposal.kind,
        "agent": proposal.agent,
        "idempotency_key": key,
        **payload.released,
    }
    files = []
    for attachment in payload.attachments:
        copy = attachments.copy_of(home, attachment)
        files.append({"name": Path(attachment.path).name, "path": str(copy)})
    if files:
        body["attachments"] = files
    return json.dumps(body).encode()


def _connect(smtp: Smtp, timeout: float) -> smtplib.SMTP:
    if smtp.security == "tls":
        context = ssl.create_default_context()
        return smtplib.SMTP_SSL(smtp.host, smtp.port, timeout=timeout, context=context)
    return smtplib.SMTP(smtp.host, smtp.port, timeout=timeout)


def _by_smtp(smtp: Smtp, built: mail.Mail, settings: Settings, timeout: float) -> None:
    is_under_way = False
    try:
        with closing(_connect(smtp, timeout)) as server:
            if smtp.security == "starttls":
                server.starttls(context=ssl.create_default_context())
            if smtp.username:
                password = ""
                if settings.smtp_password:
                    password = settings.smtp_password.get_secret_value()
                server.login(smtp.username, password)
            server.ehlo_or_helo_if_needed()
            is_under_way = True
            refused = server.sendmail(built.sender, built.recipients, built.content)
    except (
        smtplib.SMTPResponseException,
        smtplib.SMTPRecipientsRefused,
        smtplib.SMTPNotSupportedError,
    ) as error:
        raise NotSent(f"the mail server refused it ({error})") from None
    except (OSError, ValueError) as error:
        if is_under_way:
            raise Uncertain(f"SMTP: {error}") from None
        raise NotSent(f"SMTP: {error}") from None
    if refused:
        raise Uncertain(f"the mail server took it, but not for {', '.join(refused)}")


def _by_webhook(
    url: str, body: bytes, key: str, settings: Settings, timeout: float
) -> None:
    import httpx

    assert settings.webhook_secret
    moment = str(int(time.time()))
    secret = settings.webhook_secret.get_secret_value().encode()
    signature = hmac.new(secret, f"{moment}.".encode() + body, "sha256")
    request_headers = {
        "Content-Type": "application/json",
        "Idempotency-Key": key,
        "Countersign-Timestamp": moment,
        "Countersign-Signature": f"sha256={signature.hexdigest()}",
    }
    try:
        with (
            proxies.client(url, timeout=timeout) as client,
            client.stream(
                "POST", url, content=body, headers=request_headers
            ) as response,
        ):
            status = response.status_code
    except (
        httpx.ConnectError,
        httpx.ConnectTimeout,
        httpx.ProxyError,
        httpx.InvalidURL,
    ):
        raise NotSent("the webhook cannot be reached") from None
    except httpx.HTTPError as error:
        raise Uncertain(
            f"the webhook did not answer ({type(error).__name__})"
        ) from None
    if 400 <= status < 500:
        raise NotSent(f"the webhook answered {status}")
    if not 200 <= status < 300:
        raise Uncertain(f"the webhook answered {status}")


def _by_command(
    command: tuple[str, ...], body: bytes, home: Home, timeout: float
) -> None:
    environment = {}
    for name, value in os.environ.items():
        if not name.startswith((PREFIX, "SUPERVISOR_")):
            environment[name] = value
    arguments = [os.path.expanduser(command[0]), *command[1:]]
    try:
        done = subprocess.run(
            arguments,
            input=body,
            capture_output=True,
            timeout=timeout,
            env=environment,
            cwd=home.root,
        )
    except subprocess.TimeoutExpired:
        raise Uncertain(f"{command[0]} did not end in time") from None
    except OSError as error:
        raise NotSent(f"{command[0]} cannot be started: {error.strerror}") from None
    if done.returncode < 0:
        raise Uncertain(f"{command[0]} was killed")
    if done.returncode:
        stderr = done.stderr.decode(errors="replace")[:2000]
        raise NotSent(f"{command[0]} exited with {done.returncode}: {stderr}")
