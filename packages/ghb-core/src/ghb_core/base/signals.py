"""Turn the signals that ask a process to end into a request, so that it can save its work first."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


@contextmanager
def on_stop_signal(handle: Callable[[], None]) -> Iterator[None]:
    earlier = {number: signal.signal(number, lambda *_: handle()) for number in _STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
