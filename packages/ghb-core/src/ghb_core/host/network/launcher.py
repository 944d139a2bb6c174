"""The first program in a sandbox that has a way out. It runs there as `python -c`, and so imports nothing of ghb's.

It opens ports on the sandbox's own loopback, hands them to ghb over a Unix socket, and then becomes the real command.
ghb accepts the connections outside, so no relay has to stay in the sandbox.

Arguments: the Unix socket's descriptor, the ports with commas between them, and the command.
"""

# These two are the C modules behind `socket` and `signal`, which would add 15 ms to every agent's start.
import _signal  # type: ignore[import-not-found]
import _socket
import os
import sys

channel = _socket.socket(fileno=int(sys.argv[1]))
for port in map(int, sys.argv[2].split(",")):
    for family, address in ((_socket.AF_INET, "127.0.0.1"), (_socket.AF_INET6, "::1")):
        try:
            listener = _socket.socket(family)
            listener.bind((address, port))
        except OSError as error:
            if family == _socket.AF_INET:  # A machine may have no IPv6.
                print(f"ghb: port {port} cannot be forwarded into the sandbox: {error}", file=sys.stderr)
            continue
        listener.listen(512)
        descriptor = listener.fileno().to_bytes(4, sys.byteorder)
        channel.sendmsg([b"+"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptor)])
channel.close()

# Python ignores these signals, and the command would inherit that.
for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
    _signal.signal(number, _signal.SIG_DFL)
os.execv("/bin/sh", ["sh", "-c", 'exec "$@"', "sh", *sys.argv[3:]])
