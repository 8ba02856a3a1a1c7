"""Splits a shell command line into the simple commands that it would run."""

from __future__ import annotations

_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish")
_WRAPPERS = frozenset(
    "! { } if then elif else while until do sudo doas env command builtin exec time nohup nice timeout xargs "
    "setsid stdbuf watch npx bunx uvx pipx".split()
)
_RUNNERS = (["uv", "run"], ["poetry", "run"], ["pnpm", "exec"], ["pnpm", "dlx"], ["npm", "exec"])
_MAX_DEPTH = 8


class TooDeep(ValueError):
    """Nested further than anybody writes by hand."""


def simple_commands(line: str, depth: int = 0) -> list[list[str]]:
    """Each command's words, its program first and without a folder. Redirections stay, as words."""
    if depth > _MAX_DEPTH:
        raise TooDeep(f"the command nests more than {_MAX_DEPTH} shells deep")
    scanner = _Scanner(line)
    commands: list[list[str]] = []
    for words in scanner.commands:
        commands += _unwrapped(words)
    inner = list(scanner.substitutions)
    for program, *arguments in commands:
        if program == "eval":
            inner.append(" ".join(arguments))
        elif program in (*_SHELLS, "ssh", "su"):
            inner += [each for each in arguments if not each.startswith("-")] + scanner.documents
            if "|" in line:  # echo "…" | sh
                inner += [" ".join(each[1:]) for each in commands if each[0] in ("echo", "printf")]
    return commands + [found for each in dict.fromkeys(inner) for found in simple_commands(each, depth + 1)]


def _unwrapped(words: list[str]) -> list[list[str]]:
    while words and (words[0] in ("<", ">") or ("=" in words[0] and words[0].partition("=")[0].isidentifier())):
        words = words[2:] if words[0] in ("<", ">") else words[1:]
    if not words:
        return []
    words = [words[0].rpartition("/")[2], *words[1:]]
    starts = [at + 1 for at, word in enumerate(words) if word in ("-exec", "-execdir") and words[0] == "find"]
    if words[0] in _WRAPPERS or words[:2] in _RUNNERS:
        at = 2 if words[:2] in _RUNNERS else 1
        # An option may or may not take a value, so each word after one may be the program.
        while at < min(len(words), 12):
            is_plain = not words[at].startswith("-") and not words[at][:1].isdigit() and "=" not in words[at]
            starts += [at] * is_plain
            if is_plain and not words[at - 1].startswith("-"):
                break
            at += 1
        if words[:2] in (["command", "-v"], ["command", "-V"]):
            starts = []
    wrapped = [found for at in starts[:3] for found in _unwrapped(words[at:])[:20]] if len(words) < 2000 else []
    return [words, *wrapped]


class _Scanner:
    def __init__(self, line: str) -> None:
        self.commands: list[list[str]] = [[]]
        self.substitutions: list[str] = []
        self.documents: list[str] = []
        self._line = line
        self._word: list[str] = []
        self._awaited: list[tuple[str, bool]] = []  # each here-document's last line, and whether it expands
        at = 0
        while at < len(line):
            at = self._step(at)
        self._end_word()

    def _step(self, at: int) -> int:
        line, char = self._line, self._line[at]
        if char == "\\":
            self._word += line[at + 1 : at + 2].replace("\n", "")
            return at + 2
        if char in "'\"`" or line.startswith("$(", at):
            return self._enclosed(at)
        if char == "#" and not self._word:
            return _find(line, "\n", at)
        if char not in " \t\r\n;&|()<>":
            self._word.append(char)
            return at + 1
        self._end_word()
        if line.startswith("<<<", at):
            return at + 3
        if line.startswith("<<", at):
            rest = line[at + 2 : at + 100].lstrip("- \t").replace(";", " ").replace(")", " ").split()
            if rest and rest[0].strip("'\"\\").replace("-", "_").isidentifier():  # not a shift in arithmetic
                self._awaited.append((rest[0].strip("'\"\\"), rest[0][0] not in "'\"\\"))
            return at + 2
        if char in "<>":
            self.commands[-1].append(char)
        elif char not in " \t\r" and not (char == "&" and line[at - 1 : at] == ">"):
            self.commands.append([])
        return self._skip_documents(at + 1) if char == "\n" else at + 1

    def _enclosed(self, at: int) -> int:
        line, opener = self._line, self._line[at]
        end = _closing(line, at)
        text = line[at + (2 if opener == "$" else 1) : end]
        if opener == '"':
            self._expand(text)
            text = text.replace('\\"', '"')
        elif opener != "'":
            self.substitutions.append(text)
            text = line[at : end + 1]
        if opener == "'" and self._word[-1:] == ["$"]:
            self._word.pop()
        self._word.append(text)
        return end + 1

    def _expand(self, text: str) -> None:
        at = 0 if "`" in text or "$(" in text else len(text)
        while at < len(text):
            if text[at] == "`" or text.startswith("$(", at):
                end = _closing(text, at)
                self.substitutions.append(text[at + (1 if text[at] == "`" else 2) : end])
                at = end
            at += 2 if text[at : at + 1] == "\\" else 1

    def _skip_documents(self, at: int) -> int:
        for last_line, expands in self._awaited:
            start = end = at
            while end < len(self._line) and self._line[end : _find(self._line, "\n", end)].strip() != last_line:
                end = _find(self._line, "\n", end) + 1
            if end >= len(self._line):
                break  # it never ends, so it may not be one: read on as commands
            self.documents.append(self._line[start:end])
            if expands:
                self._expand(self.documents[-1])
            at = _find(self._line, "\n", end) + 1
        self._awaited = []
        return at

    def _end_word(self) -> None:
        if self._word:
            self.commands[-1].append("".join(self._word))
            self._word = []


def _find(text: str, wanted: str, start: int) -> int:
    found = text.find(wanted, start)
    return len(text) if found < 0 else found


def _closing(text: str, at: int) -> int:
    """Where the quote or substitution that opens at `at` closes, or the end of the text."""
    if text[at] == "'":
        return _find(text, "'", at + 1)
    closers = [")" if text[at] == "$" else text[at]]
    at += 2 if text[at] == "$" else 1
    while at < len(text):
        char = text[at]
        if char == "\\":
            at += 1
        elif char == closers[-1]:
            closers.pop()
            if not closers:
                return at
        elif char == "(" and (closers[-1] == ")" or (closers[-1] == '"' and text[at - 1] == "$")):
            closers.append(")")
        at += 1
    return len(text)
