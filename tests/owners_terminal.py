"""A person at a terminal, who runs ghb-attach there."""

import os
import re
import subprocess
import termios
import threading
from contextlib import suppress

from harness import wait_for

_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")
# What a full-screen program asks before it draws, and a plain terminal's answers.
_ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62c"}


class OwnersTerminal:
    def __init__(self, host, *args):
        self.outside, self.inside = os.openpty()
        self.resize(40, 120)
        self.settings_before = self.settings()
        self.output = b""
        self.process = subprocess.Popen(
            ["ghb-attach", *map(str, args)],
            env=host.env | {"TERM": "xterm-256color"},
            cwd=host.home,
            preexec_fn=lambda: os.login_tty(self.inside),
            pass_fds=[self.inside],
        )
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(60)
        os.close(self.inside)
        print(self.text)  # For a failure's report.

    def _read(self):
        with suppress(OSError), os.fdopen(self.outside, "r+b", buffering=0) as screen:
            while part := screen.read(4096):
                self.output += part
                for question, answer in _ANSWERS.items():
                    screen.write(answer * part.count(question))

    @property
    def text(self):
        """All that was shown, with one space for each run of blanks and escape sequences."""
        return " ".join(_ESCAPES.sub(" ", self.output.decode(errors="replace")).split())

    def settings(self):
        return termios.tcgetattr(self.inside)

    def resize(self, rows, columns):
        termios.tcsetwinsize(self.inside, (rows, columns))

    def type(self, keys):
        os.write(self.outside, keys.encode())

    def expect(self, text):
        wait_for(lambda: text in self.text or self.process.poll() is not None, timeout=45)
        wait_for(lambda: text in self.text, timeout=2)

    def finish(self):
        """The exit code, once the terminal is seen to be as it was."""
        exit_code = self.process.wait(60)
        assert self.settings() == self.settings_before
        assert "Traceback" not in self.text
        return exit_code
