"""The largest input that deepacc accepts."""

from collections.abc import Sequence

from ..errors import DeepaccError

MAX_FILE_BYTES = 256 * 2**20  # after decompression
MAX_FILE_LINES = 5_000_000
LARGEST_COORDINATE = 1e6  # Å
MAX_CHAIN_RESIDUES = 4_000
MAX_RESIDUES = 100_000
MAX_PAIRS = 30_000 * MAX_CHAIN_RESIDUES  # a prediction holds 32 bytes for each pair in a chain


def check_size(name: str, chain_lengths: Sequence[int]) -> None:
    """Refuse a protein that is past a limit."""
    for what, size, limit in (
        ("residues in one chain", max(chain_lengths), MAX_CHAIN_RESIDUES),
        ("residues", sum(chain_lengths), MAX_RESIDUES),
        ("residue pairs within chains", sum(length**2 for length in chain_lengths), MAX_PAIRS),
    ):
        if size > limit:
            raise DeepaccError(f"{name}: {size:,} {what} is past the limit of {limit:,}")
