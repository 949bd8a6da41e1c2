"""The clock that fits run against. Reporting and compiling stop it."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Clock = Callable[[], float]


class Stopwatch:
    def __init__(self, clock: Clock = time.perf_counter) -> None:
        self._clock, self._started = clock, clock()
        self._lock = threading.Lock()  # any thread may be the one that compiles
        self._n_pauses, self._paused_at = 0, 0.0
        self.compiling_seconds = 0.0

    @property
    def seconds(self) -> float:
        return (self._paused_at if self._n_pauses else self._clock()) - self._started

    def pause(self) -> None:
        with self._lock:
            if not self._n_pauses:
                self._paused_at = self._clock()
            self._n_pauses += 1

    def resume(self) -> float:
        """Returns how long the clock stood still, if this restarts it."""
        with self._lock:
            self._n_pauses -= 1
            gap = 0.0 if self._n_pauses else self._clock() - self._paused_at
            self._started += gap
            return gap

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.pause()
        try:
            yield
        finally:
            self.resume()

    @contextmanager
    def ignoring_compilation(self, on_compile: Callable[[], None]) -> Iterator[None]:
        """Stop while Numba compiles or loads a kernel. Which it needs depends on the data."""
        if "numba" not in sys.modules:
            yield
            return
        from numba.core import event

        stopwatch = self

        class Pause(event.Listener):
            def on_start(self, _: Any) -> None:
                stopwatch.pause()

            def on_end(self, _: Any) -> None:
                stopwatch.compiling_seconds += stopwatch.resume()

        class Announce(event.Listener):
            def on_start(self, _: Any) -> None:
                on_compile()

            def on_end(self, _: Any) -> None:
                pass

        with (
            event.install_listener("numba:compiler_lock", Pause()),
            event.install_listener("numba:compile", Announce()),
        ):
            yield
