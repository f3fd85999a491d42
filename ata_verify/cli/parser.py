"""An argument parser whose errors have the same form as those of the commands."""

import argparse
import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, NoReturn

from ata_verify.cli.console import ExitStatus, print_diagnostic
from ata_verify.errors import format_value


class Parser(argparse.ArgumentParser):
    """A parser without abbreviations, which reports a mistake in one line."""

    def __init__(self, **keywords: Any) -> None:
        super().__init__(allow_abbrev=False, suggest_on_error=True, **keywords)

    def error(self, message: str) -> NoReturn:
        print_diagnostic(f"error: {message.removeprefix('argument ')}; see `{self.prog} --help`")
        self.exit(ExitStatus.BAD_INPUT)

    def parse_known_args(self, args: Iterable[str] | None = None, namespace: Any = None) -> tuple[Any, list[str]]:
        """Reject unknown words here, where the flags of the command are known, and not in the top-level parser."""
        arguments, unknown_words = super().parse_known_args(args, namespace)
        if unknown_words:
            self.error(self._describe_unknown_word(unknown_words[0]))
        return arguments, []

    def _describe_unknown_word(self, word: str) -> str:
        if not word.startswith("-"):
            return f"unexpected argument {format_value(word)} (a flag takes one value; quote one that has spaces)"
        flag = word.partition("=")[0]
        matches = get_close_matches(flag, self._option_string_actions, n=1, cutoff=0.8)
        return f"there is no flag {format_value(flag)}" + (f" (did you mean {matches[0]}?)" if matches else "")

    def shorten_usage(self) -> None:
        """List only the positional and the required arguments in the usage line."""
        words = ["%(prog)s"]
        for action in self._actions:
            if action.required:
                words += [*action.option_strings[:1], str(action.metavar)]
            elif not action.option_strings:
                words.insert(1, f"[{action.metavar}]")
        self.usage = " ".join([*words, "[options]"])


def join_negative_values(words: Iterable[str]) -> list[str]:
    """Join ``--means -1,0`` into one argument; otherwise argparse parses the value as a flag."""
    joined: list[str] = []
    for word in words:
        if joined and re.fullmatch(r"--[\w-]+", joined[-1]) and re.match(r"-\.?\d", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined
