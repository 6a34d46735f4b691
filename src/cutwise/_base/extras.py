"""A clear message when an optional dependency is absent."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            (
                f"cutwise.{extra} needs {error.name}. In a clone of cutwise, run: pip install "
                f"'.[{extra}]'"
            ),
            name=error.name,
        ) from error
