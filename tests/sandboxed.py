"""What the tests of an agent in the sandbox share. All secrets here are dummies."""

import random
import string

BRANCH = "feature/1-fix-it"
TOKEN = "t-dummy-token-of-ann"


def shell(script):
    return {"run": [["sh", "-c", script]]}


def random_text(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def put(path, text="secret"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def observed(world, script, **tick):
    world.agent(shell(f"({script}) > seen.txt 2>/dev/null"))
    world.tick(**tick)
    return world.show(BRANCH, "seen.txt").split()
