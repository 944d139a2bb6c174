"""The real pip and npm, through ghb's proxy and the owner's, against a company mirror of the test's own."""

import hashlib
import io
import json
import shutil
import sys
import tarfile
import threading
import zipfile
from base64 import b64encode
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from owners_proxy import OwnersProxy

PYTHON = Path(sys.executable).resolve()
PIP = f"{PYTHON} -m venv $0 && $0/bin/pip install -q --index-url http://py.example --trusted-host py.example tiny"
NPM = "npm ci --no-audit --no-fund --no-update-notifier"


def publish_wheel(root):
    (root / "tiny").mkdir()
    with zipfile.ZipFile(root / "tiny/tiny-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "print('from-pip')")
        wheel.writestr("tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        wheel.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tiny-1.0.dist-info/RECORD", "")


def publish_tarball(root):
    """Returns the files of a project that depends on it."""
    files = {"package.json": '{"name": "tiny", "version": "1.0.0"}', "index.js": "console.log('from-npm')"}
    with tarfile.open(root / "tiny.tgz", "w:gz") as tarball:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            tarball.addfile(entry, io.BytesIO(text.encode()))
    integrity = "sha512-" + b64encode(hashlib.sha512((root / "tiny.tgz").read_bytes()).digest()).decode()
    project = {"name": "app", "dependencies": {"tiny": "1.0.0"}}
    tiny = {"version": "1.0.0", "resolved": "http://js.example/tiny.tgz", "integrity": integrity}
    lock = {"lockfileVersion": 3, "packages": {"": project, "node_modules/tiny": tiny}}
    return {"package.json": json.dumps(project), "package-lock.json": json.dumps(lock), ".gitignore": "node_modules\n"}


def test_pip_and_npm_work_in_setup_and_again_from_the_agents_shell(world, tmp_path):
    mirror = tmp_path / "mirror"
    mirror.mkdir()
    publish_wheel(mirror)
    world.seed(files=publish_tarball(mirror))
    for name in ("node", "npm"):
        (world.host.tools / name).symlink_to(shutil.which(name))
    world.sandbox()
    world.configure(setup=f"sh -c '{PIP}' /tmp/first && {NPM}")
    again = f"{PIP} && rm -r node_modules && {NPM} --cache /tmp/empty"
    use = "$0/bin/python -m tiny && node node_modules/tiny"
    world.agent({"run": [["sh", "-c", f"{again} && ({use}) > seen.txt", "/tmp/second"]]})
    world.add_issue()

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=mirror)) as server,
        OwnersProxy(lambda host, port: server.server_address, "ann:dummy-password") as proxy,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        world.tick(env=proxy.variables, timeout=180)
        server.shutdown()

    assert world.show("feature/1-fix-it", "seen.txt").split() == ["from-pip", "from-npm"]
    assert [host for host, _ in proxy.requests].count("js.example") == 2
    assert "not allowed to reach" not in world.comments(1)[0]
