"""A quick proof that everyday XML is well formed. Expat, which judges all the rest, costs more than the reading."""

from typing import Any

import numpy as np

from passline.base.compiled import kernel

_OPEN, _CLOSE, _SLASH, _EQUALS, _QUOTE, _APOSTROPHE, _AMPERSAND, _SEMICOLON, _HASH, _X = b"<>/=\"'&;#x"
_MOST = 64
"""Levels of nesting, and attributes of one tag."""
_FAULT = -1
_ENTITIES = tuple(int.from_bytes(name) for name in (b"amp", b"lt", b"gt", b"quot", b"apos"))

_TEXT, _BLANK, _NAME, _INITIAL = 1, 2, 4, 8
_KINDS = np.zeros(256, np.uint8)
_KINDS[[9, 10, 13, *range(32, 256)]] = _TEXT
_KINDS[list(b"<>&")] = 0
_KINDS[list(b"\t\n\r ")] |= _BLANK
_KINDS[list(b"0123456789-.")] |= _NAME
_KINDS[[*range(65, 91), *range(97, 123), *b"_"]] |= _NAME | _INITIAL


def is_plainly_well_formed(content: bytes) -> bool:
    """True for UTF-8 with one outermost tag, names in ASCII, attributes, text and XML's own entities."""
    if not content.isascii():
        try:
            content.decode()
        except UnicodeError:
            return False
    return content.endswith(b">") and bool(_is_nested(np.frombuffer(content, np.uint8), _KINDS))


@kernel
def _is_nested(text: Any, kinds: Any) -> bool:
    """The text ends in `>`, which stops every scan."""
    opened, seen, depth, at = np.empty(_MOST, np.int64), np.empty(_MOST, np.int64), 0, 0
    while text[at] == _OPEN:
        if text[at + 1] == _SLASH and depth:
            depth -= 1
            name, at = opened[depth], at + 2
            while kinds[text[name]] & _NAME and text[at] == text[name]:
                name, at = name + 1, at + 1
            if kinds[text[name]] & _NAME:
                return False
        elif kinds[text[at + 1]] & _INITIAL and depth < _MOST:
            opened[depth] = at = at + 1
            while kinds[text[at]] & _NAME:
                at += 1
            if kinds[text[at]] & _BLANK:
                at = _past_attributes(text, kinds, at, seen)
                if at == _FAULT:
                    return False
            depth, at = (depth, at + 1) if text[at] == _SLASH else (depth + 1, at)
        if text[at] != _CLOSE or (depth == 0) != (at + 1 == text.size):
            return False
        if depth == 0:
            return True
        at += 1
        while kinds[text[at]] & _TEXT:
            at += 1
        if text[at] == _AMPERSAND:
            at = _past_text(text, kinds, at, _OPEN)
    return False


@kernel
def _past_attributes(text: Any, kinds: Any, at: int, seen: Any) -> int:
    count = 0
    while kinds[text[at]] & _BLANK:
        at += 1
        if kinds[text[at]] & _INITIAL:
            code = 0
            while kinds[text[at]] & _NAME:
                code, at = (code * 131 + text[at]) & 0xFFFFFFFFFF, at + 1
            for earlier in range(count):
                if seen[earlier] == code:
                    return _FAULT
            if count == _MOST or text[at] != _EQUALS or text[at + 1] not in (_QUOTE, _APOSTROPHE):
                return _FAULT
            seen[count], count, mark, at = code, count + 1, text[at + 1], at + 2
            at = _past_text(text, kinds, at, mark)
            if text[at] != mark:
                return _FAULT
            at += 1
    return at


@kernel
def _past_text(text: Any, kinds: Any, at: int, mark: int) -> int:
    """Stops at the mark, or at whatever is not plain text."""
    while True:
        while kinds[text[at]] & _TEXT and text[at] != mark:
            at += 1
        end = _past_entity(text, at) if text[at] == _AMPERSAND else _FAULT
        if end == _FAULT:
            return at
        at = end


@kernel
def _past_entity(text: Any, at: int) -> int:
    """One of the five names, or the number of a printable character."""
    base = 256 if text[at + 1] != _HASH else 16 if text[at + 2] == _X else 10
    at, value = at + (1 if base == 256 else 3 if base == 16 else 2), 0
    while text[at] != _SEMICOLON:
        letter: Any = np.int64(text[at])
        digit = letter if base == 256 else letter - 48 if letter <= 57 else (letter | 32) - 87 if letter > 64 else -1
        if letter == _CLOSE or not (base == 256) <= digit < base or value >> 32:
            return _FAULT
        value, at = value * base + digit, at + 1
    is_known = value in _ENTITIES if base == 256 else 32 <= value < 127 or 160 <= value < 0xD800
    return at + 1 if is_known else _FAULT
