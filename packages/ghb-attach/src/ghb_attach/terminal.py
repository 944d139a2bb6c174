"""Give the sandbox a pseudo-terminal of its own, and copy between that and the owner's.

A program that held the owner's terminal could type into the owner's shell, or go on reading it.
"""

import fcntl
import os
import select
import signal
import socket
import termios
import tty
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

KEYBOARD, SCREEN = 0, 2  # stdout carries only records.
CHUNK = 1 << 16
END_OF_INPUT = b"\x04\x04"  # Ctrl-D twice, since the first may only end an unfinished line.
# A full-screen program that was killed leaves these modes set.
_USUAL_MODES = (
    b"\x1b7\x1b[?1047l\x1b[r\x1b8"  # The main screen, all of it scrolling, with the cursor where it is.
    b"\x1b[0m\x1b[?25h\x1b[?2026l"  # Plain text, a visible cursor, and output shown at once.
    b"\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l"  # No reports of the mouse or of focus.
    b"\x1b[?2004l\x1b[<99u\x1b[>4;0m\x1b[?1l"  # Plain pasting and plain keys.
)


def lend(connection: socket.socket) -> None:
    """Send a new terminal over the connection, and relay it until ghb-run hangs up or the owner's terminal is gone."""
    ours, theirs = os.openpty()
    with ExitStack() as stack, suppress(OSError):
        stack.callback(os.close, ours)
        stack.callback(os.close, theirs)
        if os.isatty(KEYBOARD):
            termios.tcsetattr(theirs, termios.TCSANOW, termios.tcgetattr(KEYBOARD))
            stack.enter_context(_raw_keyboard())
        if os.isatty(SCREEN):
            stack.enter_context(_shared_screen(ours))
        socket.send_fds(connection, [b"+"], [theirs])
        _relay(ours, connection)


@contextmanager
def _raw_keyboard() -> Iterator[None]:
    before = termios.tcgetattr(KEYBOARD)
    tty.setraw(KEYBOARD, termios.TCSADRAIN)
    try:
        yield
    finally:
        # Unread input is dropped. It may be the terminal's answer to the sandbox, and must not reach the owner's shell.
        with suppress(termios.error):
            termios.tcsetattr(KEYBOARD, termios.TCSAFLUSH, before)


@contextmanager
def _shared_screen(inner: int) -> Iterator[None]:
    """Keep the inner terminal as large as the owner's, and undo its program's modes afterwards."""

    def copy_size(*_: object) -> None:
        with suppress(OSError):
            fcntl.ioctl(inner, termios.TIOCSWINSZ, fcntl.ioctl(SCREEN, termios.TIOCGWINSZ, bytes(8)))

    earlier = signal.signal(signal.SIGWINCH, copy_size)
    copy_size()
    try:
        yield
    finally:
        signal.signal(signal.SIGWINCH, earlier)
        _show(_USUAL_MODES)


def _relay(inner: int, connection: socket.socket) -> None:
    # A long paste must not block this loop while the program waits for its own output to be read.
    os.set_blocking(inner, False)
    sources = [inner, connection.fileno(), KEYBOARD]
    is_a_person = os.isatty(KEYBOARD)
    typed = b""
    while True:
        wanted = [source for source in sources if source != KEYBOARD or not typed]
        readable, writable, _ = select.select(wanted, [inner] if typed else [], [])
        if inner in readable:
            _show(os.read(inner, CHUNK))
        elif connection.fileno() in readable:  # The program has ended, and all of its output is shown.
            return
        if writable:
            with suppress(BlockingIOError):
                typed = typed[os.write(inner, typed) :]
        if KEYBOARD in readable:
            typed = os.read(KEYBOARD, CHUNK)
            if not typed and is_a_person:
                return
            if not typed:
                sources.remove(KEYBOARD)
                typed = END_OF_INPUT


def _show(output: bytes) -> None:
    while output:
        output = output[os.write(SCREEN, output) :]
