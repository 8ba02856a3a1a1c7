"""Countersign's gate for Hermes Agent. `countersign connect` wrote it, and `countersign disconnect` removes it."""

import importlib
import json
import shutil
import sys
from pathlib import Path
from typing import Any

BROKEN = "Countersign's hook is broken, so no tool may run. Ask the operator to run: countersign doctor"


def register(context: Any) -> None:
    folder = Path(__file__).parent
    shutil.rmtree(folder / "__pycache__", ignore_errors=True)
    try:
        source = json.loads((folder / "settings.json").read_bytes())["source"]
        sys.modules[__name__].__path__.insert(0, source)
        importlib.import_module(".callbacks", __name__).register(context, folder)
    except Exception as error:
        # Hermes would log the error, and then run every tool.
        refusal = {"action": "block", "message": f"{BROKEN} ({error})"}
        context.register_hook("pre_tool_call", lambda **_: refusal)
        if _may_hold_replies(folder):
            context.register_hook("transform_llm_output", lambda **_: BROKEN)


def _may_hold_replies(folder: Path) -> bool:
    try:
        settings = json.loads((folder / "settings.json").read_bytes())
        policy = json.loads(Path(settings["policy_cache"]).read_bytes())
        return policy.get("gate_replies") is not False
    except Exception:
        return True
