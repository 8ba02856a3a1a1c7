"""Adds text to the system prompt of a model request, in each API format that Hermes speaks."""

from typing import Any


def with_text(request: dict[str, Any], api_mode: str, text: str) -> dict[str, Any]:
    if api_mode == "bedrock_converse":
        return request | {"system": [*(request.get("system") or ()), {"text": text}]}
    if api_mode == "anthropic_messages":
        return request | {"system": _appended(request.get("system"), text)}
    if "messages" not in request:
        return request | {"instructions": _appended(request.get("instructions"), text)}

    messages = list(request["messages"])
    if messages and messages[0].get("role") in ("system", "developer"):
        content = _appended(messages[0].get("content"), text)
        messages[0] = messages[0] | {"content": content}
    else:
        messages.insert(0, {"role": "system", "content": text})
    return request | {"messages": messages}


def _appended(content: Any, text: str) -> Any:
    if isinstance(content, list):
        return [*content, {"type": "text", "text": text}]
    if content:
        return f"{content}\n\n{text}"
    return text
