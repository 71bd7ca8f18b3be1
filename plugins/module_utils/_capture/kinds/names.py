"""Replaces every word that is not known to be public, and always by the same stand-in. All of a capture passes here."""

from __future__ import annotations

import os
import re
from itertools import count
from string import ascii_lowercase

from ..._model.plain import plain
from . import vocabulary

_LETTER = r"(?:[A-Za-z0-9]|[^\x00-\x7f\ufffd\ufeff\xa0\u2018-\u201f])"
_WORD = re.compile(f"{_LETTER}+")
_IPV4 = r"(?<![\w.])(?:(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])\.){3}(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])(?!\.?[0-9])"
_HEX = "[0-9A-Fa-f]"
_PIECE = re.compile(
    rf"(?P<url>(?<![\w+])[a-z][a-z0-9+]{{1,15}}://(?!/)[^\s\"'<>]+)|(?P<ipv4>{_IPV4})"
    rf"|(?P<address>(?<![\w:])(?:(?:{_HEX}{{1,4}}:){{5,7}}{_HEX}{{1,4}}|(?:{_HEX}{{2}}-){{5}}{_HEX}{{2}}"
    rf"|(?:{_HEX}{{1,4}}:){{1,7}}(?::{_HEX}{{1,4}}){{1,7}})(?![\w]))"
    rf"|{_WORD.pattern}"
)
_IN_A_DATA_FOLDER = re.compile(r"(?<![\w.~}/-])(/(?!(?:usr|sys|proc|dev|etc|lib|boot|opt|var|run)/)[\w.-]+/)([\w.-]+)")
_STARTS_OF_COMPOUNDS = ("lib", "roc", "hip", "amd", "hsa")
_MOST_DIGITS, _MOST_RUNS, _SHORT, _LONG = 6, 4, 7, 32
_NO_HOST = ("localhost", "default")


class Names:
    """First it is told what is public and what is private, and then it is called on each text."""

    def __init__(self) -> None:
        self._vocabulary = vocabulary.of_the_collection()
        self._public = set(self._vocabulary.words)
        self._barred: set[str] = set()
        self._stand_ins: dict[str, str] = {}
        self._made: set[str] = set()
        self._private: dict[str, str] = {}  # replaced wherever they stand
        self._accounts: dict[str, str] = {}
        self._homes: dict[str, str] = {}
        self._sorting: set[str] = set()
        self._pattern: re.Pattern[str] | None = None
        self._numbers = {kind: count(1) for kind in ("user", "host", "anon", "address")}

    def teach(self, text: str) -> None:
        """These words are public, such as a package's version."""
        self._public.update(word.lower() for word in (*_WORD.findall(text), *re.findall(_IPV4, text)))

    def keep_the_order_of(self, name: str) -> None:
        """A drop-in's name keeps its first letter, since that decides which has the last word."""
        self._sorting.update(word.lower() for word in _WORD.findall(name)[:2])

    def hide_account(self, name: str, home: str = "") -> None:
        """One that bears a name which probes look for, such as `ubuntu`, is replaced only where it is an account."""
        if name and name != "root":
            stand_in = self._accounts.get(name) or self._accounts.setdefault(name, self._new("user"))
            self._hide(name, stand_in)
            for folder in (f"/home/{name}", home.rstrip("/")):
                above, _slash, last = folder.rpartition("/")
                if above and last == name:
                    self._homes[folder] = f"{above}/{stand_in}"

    def hide_host(self, name: str) -> None:
        short = name.partition(".")[0]
        for part in filter(None, (name, short)):
            self._hide(part, self.host(part))

    def _hide(self, name: str, stand_in: str) -> None:
        self._pattern = None
        if name.lower() not in (*self._vocabulary.in_patterns, *_NO_HOST) and not name.isdecimal():
            self._private.setdefault(name.lower(), stand_in)
            self._barred.update(set(re.findall("[a-z]{2,}", name.lower())) - self._vocabulary.in_patterns)

    def account(self, name: str) -> str:
        """For a place where a name is known to be an account's or a group's."""
        return self._accounts.get(name, name)

    def host(self, names: str) -> str:
        """The same for a host's, or a list such as `node[01-04]`. Numbers stay, so that lists still match."""

        def replace(found: re.Match[str]) -> str:
            word = found[0].lower()
            if word in _NO_HOST or word in self._made:
                return found[0]
            key = f"host {word}"
            return self._stand_ins.get(key) or self._stand_ins.setdefault(key, self._new("host"))

        return re.sub(r"[^\W\d_]+", replace, names)

    def __call__(self, text: str) -> str:
        return _PIECE.sub(self._piece, self._without_private_names(plain(text)))

    def _without_private_names(self, text: str) -> str:
        for home, stand_in in self._homes.items():
            if home in text:
                text = re.sub(rf"{re.escape(home)}(?![\w.-])", stand_in.replace("\\", r"\\"), text)
        text = _IN_A_DATA_FOLDER.sub(lambda found: found[1] + self.account(found[2]), text) if self._accounts else text
        if "-N" in text:  # slurmd's name for its node
            text = re.sub(r"(?<![\w-])(-[bcDMsvZ]*N ?)([\w.-]+)", lambda found: found[1] + self.host(found[2]), text)
        if "user:" in text:
            text = re.sub(r"(?<=user:)[^\s\"']+", lambda found: self.account(found[0]), text)
        if not self._private:
            return text
        if self._pattern is None:
            longest_first = sorted(self._private, key=len, reverse=True)
            self._pattern = re.compile(f"(?i)(?<!{_LETTER})(?:{'|'.join(map(re.escape, longest_first))})(?!{_LETTER})")
        return self._pattern.sub(lambda found: self._private.get(found[0].lower(), "anon"), text)

    def _piece(self, found: re.Match[str]) -> str:
        if found["url"]:
            return self._url(found[0])
        if found["ipv4"] and (found[0] in self._public or found[0].startswith(("0.", "127."))):
            return found[0]
        if found["ipv4"] or found["address"]:
            return self._stand_ins.get(found[0]) or self._stand_ins.setdefault(found[0], self._new("address"))
        return found[0] if self._is_public(found[0].lower()) else self.stand_in(found[0])

    def _url(self, url: str) -> str:
        """Without its login and its query. A server stays only if the collection itself names it."""
        scheme, _slashes, rest = url.partition("://")
        rest, _mark, query = rest.rpartition("@")[2].partition("?")
        server, slash, path = rest.partition("/")
        is_public = "." in server and re.search(rf"(?<![\w.-]){re.escape(server)}(?![\w.-])", self._vocabulary.text)
        if not is_public:
            key = f"server {server}"
            server = self._stand_ins.get(key) or self._stand_ins.setdefault(key, f"{self._new('host')}.invalid")
        return f"{self(scheme)}://{server}{slash}{self(path)}{'?public' if query == 'public' else ''}"

    def is_public(self, text: str) -> bool:
        return all(self._is_public(word.lower()) for word in _WORD.findall(text))

    def _is_public(self, word: str) -> bool:
        if word in self._barred:
            return False
        if word in self._public or word in self._made or re.fullmatch("0x[0-9a-f]{1,8}", word):
            return True
        runs = re.findall("[a-z]+|[0-9]+", word)
        if not word.isascii() or len(runs) > _MOST_RUNS or sum(map(str.isdigit, word)) > _MOST_DIGITS:
            return False
        return all(run.isdigit() or self._is_known(run) or (len(run) <= 2 and len(word) <= _SHORT) for run in runs)

    def _is_known(self, letters: str) -> bool:
        if letters in self._barred:
            return False
        rests = (letters[3:] for start in _STARTS_OF_COMPOUNDS if letters.startswith(start))
        return (
            letters in self._made or (len(letters) > 2 and letters in self._public) or any(map(self._is_known, rests))
        )

    def stand_in(self, word: str) -> str:
        """A number, or a digest, gives way to a random one. So none can be traced back, or be told by guessing."""
        key = word.lower()
        if key not in self._stand_ins:
            self._stand_ins[key] = self._made_up(key)
            self._made.add(self._stand_ins[key])
        return self._stand_ins[key].upper() if word.isupper() else self._stand_ins[key]

    def _made_up(self, word: str) -> str:
        if re.fullmatch("[0-9]+", word):
            return "1" + "".join(str(byte % 10) for byte in os.urandom(len(word) - 1))
        if re.fullmatch("(0x)?[0-9a-f]{4,}", word):
            start = "0x" if word.startswith("0x") else ""
            drawn = start + os.urandom(len(word)).hex()[: len(word) - len(start)]
            return f"f{drawn[1:]}" if drawn.isdecimal() else drawn  # a number may be valid where the word was not
        if re.fullmatch("lib[a-z].{2,}", word):  # a program's own library bears its name
            return f"lib{self.stand_in(word[3:])}"
        start = word[0] * (word in self._sorting and word.isascii())
        made = start + self._new("anon") + "é" * (not word.isascii())
        return made.ljust(len(word), "x") if len(word) > _LONG else made  # it may be too long for something

    def _new(self, kind: str) -> str:
        """usera, userb and so on. Digits would run into those that follow."""
        number, letters = next(self._numbers[kind]), ""
        while number:
            number, last = divmod(number - 1, len(ascii_lowercase))
            letters = ascii_lowercase[last] + letters
        self._made.add(kind + letters)
        return kind + letters
