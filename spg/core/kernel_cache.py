"""numba's disk cache, made harmless: if it is full or damaged, a function is compiled again."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from numba.core.caching import FunctionCache


class KernelCache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        with self._emptied_on_error():
            return super().load_overload(signature, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        with self._emptied_on_error():
            super().save_overload(signature, result)

    @contextmanager
    def _emptied_on_error(self) -> Iterator[None]:
        try:
            yield
        except Exception:  # A damaged pickle can raise anything.
            # After a failed write, the index may name the machine code of an older source.
            with suppress(OSError):
                self.flush()
