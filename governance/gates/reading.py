"""Reads a held call for its card: who it is for, its text, and what it would pay."""

import base64
import binascii
import re
import secrets
from collections.abc import Iterable, Sequence
from email import message_from_bytes, policy
from typing import Any

from msgspec.structs import replace

from governance.gates import amounts, defaults, payloads
from governance.gates.attachments import Attachment
from governance.gates.payloads import DRAFT, PAYMENT, Payload
from governance.hook import matching
from governance.hook.calls.actions import (
    CODE,
    COMMAND,
    TOOL,
    Action,
    command_arguments,
    every_field,
    values,
)
from governance.hook.calls.catalogue import PAY, SEND, Finding
from governance.hook.shell import simple_commands

_CODE_ALPHABET = "ABCDEFGHJKMNPQRSTVWXYZ23456789"
# Tried after the paths of fleet.yaml, of the catalogue and of defaults.FIELDS, at any depth.
_OTHER_KEYS = {
    "recipient": (
        "channel room roomid chat attendees invitees guests email emails number username userid handle contactid "
        "threadid ticketid issuenumber"
    ).split(),
    "body": (
        "body text message content html comment caption commentary markdown msg textbody htmlbody bodytext bodyhtml "
        "messagetext messagebody commenttext commentbody replytext plaintext markdowntext status note"
    ).split(),
    "payee": (
        "payee recipient recipientid recipientemail receiver to toaddress destination destinationaddress "
        "beneficiary beneficiaryid counterpartyid vendor vendorid customer customerid address symbol paymentid "
        "orderid transactionid invoiceid"
    ).split(),
}
_WORDED_KEYS = frozenset([*_OTHER_KEYS["body"], *defaults.FIELDS["subject"]]) - {
    "status"
}
_CATALOGUE_FIELDS = {"body": "text"}
_REPEATS = re.compile(r"(?:^|[;&|(\n])\s*(?:for|while|until|xargs|parallel|watch)\s")


def held_call(
    gate: dict[str, Any],
    tool: str,
    arguments: dict[str, Any],
    files: tuple[Attachment, ...] = (),
) -> Payload:
    payloads.check_size(arguments)
    findings: list[Finding] = gate.get("findings") or [
        _the_call_itself(gate, tool, arguments)
    ]
    payload = Payload(DRAFT, gate["name"], arguments, tool, files)
    if not gate.get("is_named") and all(finding.guess for finding in findings):
        payload = replace(payload, guess=findings[0].guess)
    if gate["mode"] == "draft":
        return _as_draft(payload, gate, findings)
    return _as_payment(payload, gate, findings)


def wording(
    gate: dict[str, Any], payload: Payload, files: Iterable[bytes]
) -> list[str]:
    """Every subject and text that a held call sends. Recipients and options are left out where that is possible."""
    assert payload.tool
    findings: list[Finding] = gate.get("findings") or [
        _the_call_itself(gate, payload.tool, payload.input)
    ]
    found = _worded_fields(payload.stored or {})
    is_all_read = True
    for finding in findings:
        _, text = _text(gate, finding)
        is_all_read = is_all_read and bool(text.strip())
        if text == _raw_mail(finding.arguments):
            text = _without_addresses(text)
        found += [_field(gate, finding, "subject"), text]
        found += _worded_fields(finding.arguments)
    if payload.command and not is_all_read:
        # The text is then in the line itself, or in a file or a script that the line names.
        found.append(payload.command)
        found += [file[: payloads.MAX_CHARS].decode(errors="replace") for file in files]
    return found


def _worded_fields(arguments: dict[str, Any]) -> list[str]:
    """A mail may have its text twice, as plain text and as HTML."""
    found = [_without_addresses(_raw_mail(arguments))]
    for _, key, value in every_field(arguments):
        if key in _WORDED_KEYS and isinstance(value, str):
            found.append(value)
    return found


def _without_addresses(mail: str) -> str:
    head, _, text = mail.partition("\n\n")
    subjects = re.findall(r"(?im)^subject: (.*)", head)
    return "\n".join([*subjects, text])


def _as_draft(
    payload: Payload, gate: dict[str, Any], findings: Sequence[Finding]
) -> Payload:
    recipients = [name for finding in findings for name in _recipients(gate, finding)]
    texts = [_text(gate, finding) for finding in findings]
    payload = replace(
        payload,
        party=", ".join(dict.fromkeys(recipients)),
        subject=_field(gate, findings[0], "subject"),
        lacks_text=any(not text for _, text in texts) and not payload.attachments,
    )
    path, _ = texts[0]
    is_direct = findings[0].arguments is payload.input and len(findings) == 1
    if is_direct and isinstance(payloads.plain_at(payload.input, path), str):
        return replace(payload, body_path=path)
    return replace(payload, text="\n\n".join(text for _, text in texts if text))


def _as_payment(
    payload: Payload, gate: dict[str, Any], findings: Sequence[Finding]
) -> Payload:
    first = findings[0]
    is_one_payment = (
        len(findings) == 1
        and not first.action.file
        and not _REPEATS.search(payload.command or "")
    )
    paid = amounts.Sum()
    if is_one_payment:
        paid = amounts.read(gate, first, payload.input)
    code = None
    if paid.amount is None:
        code = "K" + "".join(secrets.choice(_CODE_ALPHABET) for _ in range(5))
    payees = [_field(gate, finding, "payee") for finding in findings]
    return replace(
        payload,
        kind=PAYMENT,
        party=", ".join(dict.fromkeys(payee for payee in payees if payee)),
        purpose=_field(gate, first, "purpose"),
        amount=paid.amount,
        currency=paid.currency,
        raw_amount=paid.raw,
        code=code,
    )


def _the_call_itself(
    gate: dict[str, Any], tool: str, arguments: dict[str, Any]
) -> Finding:
    """For a call that only the operator's own rule holds."""
    does = SEND if gate["mode"] == "draft" else PAY
    line = matching.shell_line(tool, arguments)
    if line is None:
        return Finding(does, Action(TOOL, tool, arguments))
    commands = [
        words for words in simple_commands(line) if not matching.is_local_command(words)
    ]
    if len(commands) != 1:
        return Finding(does, Action(COMMAND, tool, {}))
    program, *words = commands[0]
    return Finding(does, Action(COMMAND, program, command_arguments(words)))


def _recipients(gate: dict[str, Any], finding: Finding) -> list[str]:
    names = matching.recipients(gate, finding.arguments)
    for path in finding.entry.get("recipient", ()):
        names += map(
            str, matching.plain_values(values(finding.arguments, path), skip="name")
        )
    if names:
        return names
    for _, key, value in every_field(finding.arguments):
        if key in _OTHER_KEYS["recipient"]:
            return [str(name) for name in matching.plain_values(value, skip="name")]
    return []


def _text(gate: dict[str, Any], finding: Finding) -> tuple[str, str]:
    """Its path, and the text. A script's text is its code, which the card shows anyway."""
    if finding.action.route == CODE:
        return "", " "
    if mail := _raw_mail(finding.arguments):
        return "", mail
    for path in _paths(gate, finding, "body"):
        texts = [
            value
            for value in values(finding.arguments, path)
            if isinstance(value, str) and value != "-"
        ]
        if texts:
            return path, "\n\n".join(texts)
    for path, key, value in every_field(finding.arguments):
        if key in _OTHER_KEYS["body"] and isinstance(value, str):
            return path, value
    stdin = finding.arguments.get("stdin", "")
    operands = [
        value
        for key, value in finding.arguments.items()
        if key.isdigit() and " " in str(value)
    ]
    return "", str(stdin or "\n\n".join(map(str, operands)))


def _raw_mail(arguments: dict[str, Any]) -> str:
    for _, key, value in every_field(arguments):
        if key != "raw" or not isinstance(value, str):
            continue
        if mail := _decoded_mail(value):
            return mail
    return ""


def _decoded_mail(raw: str) -> str:
    """Mail APIs take a whole message in base64, which nobody can read on a card."""
    try:
        message = message_from_bytes(
            base64.urlsafe_b64decode(raw + "=="), policy=policy.default
        )
        lines = [f"{name}: {value}" for name, value in message.items()]
        for part in message.walk():
            if part.get_content_maintype() == "text" and not part.get_filename():
                lines += ["", part.get_content()]
            elif not part.is_multipart():
                lines += [
                    "",
                    f"Attached: {part.get_filename() or part.get_content_type()}",
                ]
    except (binascii.Error, ValueError, LookupError):
        return ""
    if not message.keys():
        return ""
    return "\n".join(lines).encode(errors="replace").decode().strip()


def _field(gate: dict[str, Any], finding: Finding, field: str) -> str:
    for path in _paths(gate, finding, field):
        if found := matching.plain_values(values(finding.arguments, path)):
            return ", ".join(dict.fromkeys(map(str, found)))
    for _, key, value in every_field(finding.arguments):
        if key in _OTHER_KEYS.get(field, ()):
            return ", ".join(map(str, matching.plain_values(value)))
    return ""


def _paths(gate: dict[str, Any], finding: Finding, field: str) -> list[str]:
    known = finding.entry.get(_CATALOGUE_FIELDS.get(field, field), ())
    return [*gate["fields"].get(field, ()), *known, *defaults.FIELDS[field]]
