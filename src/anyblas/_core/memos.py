"""Caches of what depends on the tuning or on an open device, which are all emptied together."""

import os
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_MOST_ENTRIES = 4096
#: What empties each cache.
CLEARERS: list[Callable[[], None]] = []


def memo(function: Function) -> Function:
    cached = lru_cache(_MOST_ENTRIES)(function)
    CLEARERS.append(cached.cache_clear)
    return cast(Function, cached)


def forget_memos() -> None:
    for clear in CLEARERS:
        clear()


# A forked child must meet the check that a device makes when it is looked up.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=forget_memos)
