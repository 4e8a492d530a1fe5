"""Saves what the generators write."""

from pathlib import Path

NOTICE = "Generated from minimpi's mpi.h. Do not edit."


def save(path: Path, lines: list[str]) -> None:
    """Leaves a file alone that is right already, so that nothing is rebuilt for it."""
    comment = f"/* {NOTICE} */" if path.suffix in (".cpp", ".ld") else f"! {NOTICE}"
    text = "\n".join([comment, *lines, ""])
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
