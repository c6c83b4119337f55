"""What a signature says. It is stored as the signature's reason, which PDF viewers show."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self


class Meaning(StrEnum):
    ACCEPTED = "accepted"
    WITH_DEVIATIONS = "accepted-with-deviations"
    ACKNOWLEDGED = "acknowledged"

    @property
    def words(self) -> str:
        return self.replace("-", " ").capitalize()


@dataclass(frozen=True)
class Statement:
    meaning: Meaning
    deviations: str | None = None

    def __str__(self) -> str:
        return self.meaning.words + (f": {self.deviations}" if self.deviations else "")

    @classmethod
    def parse(cls, reason: str) -> Self | None:
        words, _, deviations = reason.partition(": ")
        meaning = next((meaning for meaning in Meaning if meaning.words == words), None)
        if meaning is None or bool(deviations) != (meaning is Meaning.WITH_DEVIATIONS):
            return None
        return cls(meaning, deviations or None)
