"""Where the store is, and its care across a fork."""

import os

from forestall._native import after_fork, before_fork

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=before_fork, after_in_parent=after_fork, after_in_child=after_fork)


def store_location(store: str | os.PathLike[str] | None) -> str | None:
    return os.environ.get("FORESTALL_STORE") if store is None else os.fspath(store)
