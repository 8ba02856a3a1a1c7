"""How well recall finds, beside plain Chroma and mem0. `python -m benchmarks.recall LOCOMO.json`."""

import argparse
import re
import statistics
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import yaml

from benchmarks import rig
from benchmarks.rivals import Mem0, PlainChroma
from benchmarks.stage import conclude

TARGET = 0.74
_LABELLED = [
    Path(__file__).with_name(f"{name}.yaml")
    for name in ("lessons", "notes", "indirect", "developer", "florist")
]


def locomo(path: Path, cache: Path, *, with_mem0: bool) -> float:
    """Each conversation is one agent's memory. Returns Countersign's recall at 10."""
    talks = {
        f"talk{number}": each for number, each in enumerate(rig.conversations(path))
    }
    bare = [f"bare-{name}" for name in talks]
    with (
        rig.running([*talks, *bare]) as stack,
        closing(rig.CachedEmbedder(cache)) as embed,
    ):
        plain = PlainChroma(stack.stack.endpoints.chroma_url, embed)
        mem0 = Mem0(stack.world.root / "mem0", embed) if with_mem0 else None
        for name, (records, _) in talks.items():
            stack.load(name, records)
            stack.load(
                f"bare-{name}",
                ({"text": each["text"], "ref": each["ref"]} for each in records),
            )
            plain.add(name, records)
            if mem0:
                mem0.add(name, records)
        systems: dict[str, Callable[[str, str], list[str]]] = {
            "Countersign": stack.recall,
            "Countersign, no use of neighbours": partial(
                stack.recall, neighbours=False
            ),
            "Countersign, given only the texts": lambda name, query: stack.recall(
                f"bare-{name}", query
            ),
            plain.name: plain.search,
        }
        systems |= (
            {
                "mem0, top_k=10": mem0.search,
                "mem0, top_k=200": partial(mem0.search, top_k=200),
            }
            if mem0
            else {}
        )
        at_ten = {}
        for title, search in systems.items():
            answers = [
                (search(name, query), wanted)
                for name, (_, asked) in talks.items()
                for query, wanted in asked
            ]
            five, ten = (
                statistics.mean(
                    len(w.intersection(got[:k])) / len(w) for got, w in answers
                )
                for k in (5, 10)
            )
            print(
                f"{title:36} R@5 {five:.3f}  R@10 {ten:.3f}  ({len(answers)} questions)",
                flush=True,
            )
            at_ten[title] = ten
    return at_ten["Countersign"]


def lessons(path: Path) -> None:
    """What the prompt hook injects, and what an explicit recall gives, for model-labelled task prompts."""
    labelled = yaml.safe_load(path.read_text())
    with rig.running(["scout"]) as stack:
        stack.load(
            "scout",
            ({"text": text, "ref": ref} for ref, text in labelled["lessons"].items()),
            "--verified",
        )
        refs = {
            each["id"]: each["ref"]
            for each in stack.world.json("memory", "list", "--limit", "1000")
        }

        def injected(prompt: str) -> list[str]:
            context = stack.post("scout", "/v1/context", prompt=prompt)["context"]
            return [refs[each] for each in re.findall(r"(?m)^- \[(M\d+)\]", context)]

        for part in labelled.keys() & {"tuning", "held_out"}:
            for title, ask in (
                ("injected", injected),
                ("recalled, top 5", partial(stack.recall, "scout", limit=5)),
            ):
                answers = [
                    (set(ask(prompt)), set(wanted))
                    for prompt, *wanted in labelled[part]
                ]
                found = statistics.mean(
                    len(got & wanted) / len(wanted) for got, wanted in answers if wanted
                )
                stray, given = (
                    sum(len(got - wanted) for got, wanted in answers),
                    sum(len(got) for got, _ in answers),
                )
                idle = [bool(got) for got, wanted in answers if not wanted]
                print(
                    f"{path.stem}, {part}, {title}: recall {found:.2f} over {len(answers) - len(idle)} prompts; "
                    f"{stray} of {given} irrelevant; something for {sum(idle)} of {len(idle)} that need nothing"
                )


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.recall", description=__doc__
    )
    parser.add_argument(
        "locomo",
        type=Path,
        help="a file in the format of LoCoMo (Maharana et al., ACL 2024)",
    )
    parser.add_argument(
        "--cache", type=Path, default=Path(tempfile.gettempdir(), "countersign-vectors")
    )
    parser.add_argument("--without-mem0", action="store_true")
    options = parser.parse_args()
    reached = locomo(
        options.locomo,
        options.cache,
        with_mem0=not options.without_mem0 and Mem0.is_installed(),
    )
    for path in _LABELLED:
        lessons(path)
    conclude([(reached >= TARGET, f"recall@10: {reached:.3f}; at least {TARGET}")])


if __name__ == "__main__":
    main()
