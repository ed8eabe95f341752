"""A residue's name, as every file and viewer gives it."""

from typing import NamedTuple


class Residue(NamedTuple):
    """A residue as its file or viewer names it."""

    chain: str
    number: int
    insertion: str
    name: str

    @property
    def label(self) -> str:
        """For messages and tables: `A:52B`, or `52B` in a blank chain."""
        return f"{self.chain}{':' if self.chain else ''}{self.number}{self.insertion}"
