"""ghb-attach resumes a run's conversation in the real interactive CLIs, after its workspace was removed."""

from model_steps import commit
from owners_terminal import OwnersTerminal


def enter(owner, line):
    """The CLIs take an Enter that comes with other keys for part of a paste, so wait until the line shows."""
    owner.type(f"\x1b[200~{line}\x1b[201~")
    owner.expect(line)
    owner.type("\r")


def test_the_owner_goes_on_with_the_conversation(world, account):
    provider = account.cli
    number = world.add_issue(body="Add fix.txt for the pelicans.", labels=[provider])
    account.load([commit("fix.txt"), {"text": "Pelicans-are-fed.\n\nghb-outcome: complete"}])
    world.tick()
    assert world.labels(number) == {provider, "ai-complete"}, world.comments(number)
    assert not list(world.host.state.glob("workspaces/*/*/*/*"))
    heard = []

    def answer(request):
        """The CLIs also ask the model for titles and the like, so a fixed list of steps would not do."""
        body = str(request)
        if "Add-more-please" not in body or "for the pelicans" not in body:
            return {"text": "Nothing."}
        heard.append(body)
        return {"text": "More-is-added."} if "Add more.txt" in body else commit("more.txt")

    account.load([answer])
    with OwnersTerminal(world.host, number) as owner:
        owner.expect("Pelicans-are-fed.")
        enter(owner, "Add-more-please")
        owner.expect("More-is-added.")
        enter(owner, "/exit")
        assert owner.finish() == 0

    assert "Pelicans-are-fed." in heard[0]
    assert world.show(f"feature/{number}-fix-it", "more.txt") == "done\n"
    assert (world.labels(number), world.leases()) == ({provider, "ai-complete"}, [])
