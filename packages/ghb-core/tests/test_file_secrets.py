"""Which files hold a secret. All secrets here are dummies."""

import base64
import bz2
import gzip
import io
import lzma
import random
import string
import tarfile
import zipfile

import pytest
from ghb_core.config.schema import Config
from ghb_core.host.secrets import Secrets
from ghb_core.host.work import unpacking
from ghb_core.host.work.file_secrets import secrets_in


def noise(length):
    return "".join(random.Random(length).choices(string.ascii_letters + string.digits, k=length))


LOGIN = noise(33)
KEY = f"-----BEGIN PRIVATE KEY-----\n{noise(64)}\n-----END PRIVATE KEY-----\n"


@pytest.fixture
def secrets(tmp_path, monkeypatch):
    monkeypatch.setattr("os.environ", {"HOME": str(tmp_path), "GH_TOKEN": LOGIN})
    return Secrets(Config())


def tar(data, name="login.json"):
    packed, entry = io.BytesIO(), tarfile.TarInfo(name)
    entry.size = len(data)
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def tgz(data, name="login.json"):
    return gzip.compress(tar(data, name))


def zipped(data, name="login.json"):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return packed.getvalue()


def cut_tgz(data):
    return tgz(data)[:-12]


def encoded_tgz(data):
    return base64.encodebytes(tgz(data))


@pytest.mark.parametrize(
    "pack",
    [gzip.compress, bz2.compress, lzma.compress, tar, tgz, cut_tgz, zipped, base64.encodebytes, encoded_tgz],
)
def test_a_packed_login_is_found(secrets, pack):
    data = pack(f'{{"note": "{"a " * 20}", "token": "{LOGIN}"}}'.encode())
    assert [secret.text.decode() for secret in secrets_in("tests/backup", data, secrets)] == [LOGIN]


def test_an_encoded_login_is_redacted(secrets):
    assert secrets.redact(f"See {base64.b64encode(f'a={LOGIN};'.encode()).decode()}.") == "See [redacted]."


@pytest.mark.parametrize("pack", [tar, tgz, zipped])
@pytest.mark.parametrize(("member", "count"), [("lib/test/key.pem", 0), ("lib/key.pem", 1)])
def test_a_member_is_judged_by_its_own_name(secrets, pack, member, count):
    assert len(secrets_in("vendor/lib", pack(KEY.encode(), member), secrets)) == count


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress, tgz, zipped])
def test_a_bomb_is_read_only_in_part(monkeypatch, pack):
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_BYTES", 10_000)
    assert max(len(part.data) for part in unpacking.parts(pack(bytes(2_000_000)))) == 10_000


@pytest.mark.parametrize("start", [b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"PK\x03\x04", bytes(257) + b"ustar"])
def test_a_damaged_archive_is_read_as_it_stands(secrets, start):
    assert secrets_in("a", start + f" {LOGIN} ".encode(), secrets)


@pytest.mark.parametrize(
    ("path", "text", "is_secret"),
    [
        (".env", "DB_PASSWORD=Tr0ub4dor&3", True),
        ("api/.env.production", "DATABASE_URL=postgres://app:s3cr3t-pw@db/app", True),
        ("deploy.sh", f"export AWS_SECRET_ACCESS_KEY={noise(40)}", True),
        ("db.py", f'URL = "postgres://app:{noise(20)}@db.corp/app"', True),
        ("key.java", '"' + KEY.replace("\n", '\\n" +\n  "'), True),
        (".env", "PORT=3000\nDB_PASSWORD=postgres\nJWT_SECRET=dev-secret\nAPI_KEY=\nTOKEN=${TOKEN}", False),
        (".env", f"NEXT_PUBLIC_STRIPE_KEY=pk_live_{noise(24)}\nSTRIPE_KEY=pk_live_{noise(24)}", False),
        (".env.example", "DB_PASSWORD=Tr0ub4dor&3", False),
        (".npmrc", "//npm.example/:_authToken=${NPM_TOKEN}", False),
        ("pay.js", f'Stripe("pk_live_{noise(24)}")', False),
        ("regions.py", "ASIAPACIFICSOUTHEAST = ASIAPACIFICREGION001", False),
        ("db.py", 'password = form.password\nURL = "postgres://user:password@db/app"', False),
    ],
)
def test_a_secret_is_told_from_ordinary_code(secrets, path, text, is_secret):
    assert bool(secrets_in(path, text.encode(), secrets)) == is_secret
