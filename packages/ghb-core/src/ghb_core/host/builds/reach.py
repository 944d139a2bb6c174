"""What a run's commands may reach on the network, and what they were refused."""

from collections.abc import Sequence
from functools import partial

from ghb_core.agents.interface import Provider
from ghb_core.config.schema import Config
from ghb_core.github.client import overlapped
from ghb_core.host.network import learned
from ghb_core.host.network.gate import Gate, describe_refused
from ghb_core.host.workspace import Workspace
from ghb_core.model.item import Item, Role
from ghb_core.model.network import ANY_PUBLIC, Allowance
from ghb_core.model.record import RefusedHost


class Reach:
    """Makes the gate for each of a run's commands. Outside a run there is no provider and no item."""

    def __init__(self, config: Config, repo: str, provider: Provider | None = None) -> None:
        self.config, self.repo, self.provider = config, repo, provider
        self.trusted_texts: list[str] = []
        self.has_strangers_text = False
        self.is_public = False
        self._gates: list[Gate] = []

    @classmethod
    def for_item(cls, workspace: Workspace, provider: Provider, item: Item, phases: Sequence[Item]) -> "Reach":
        reach, state = cls(workspace.config, workspace.repo, provider), workspace.state
        reach.trusted_texts = [post.text for each in (item, *phases) for post in each.instructions()]
        has_strangers_post = any(post.role == Role.UNTRUSTED for post in item.all_posts())
        reach.has_strangers_text = has_strangers_post or state.foreign or state.read_only
        reach.is_public = not item.private
        return reach

    def for_base_setup(self) -> Gate:
        """No agent has had a hand in this `setup`, so it may go anywhere, and teaches ghb the repository's hosts."""
        learned.begin(self.repo)
        allowance = Allowance(self.config.sandbox.hosts, is_base_setup=True)
        return self._kept(Gate(allowance, on_reach=partial(learned.add, self.repo)))

    def for_agents_code(self) -> Gate:
        """For the agent, and for any command that runs what an agent may have written."""
        providers_hosts = self.provider.hosts() if self.provider else []
        named = [*providers_hosts, *self.config.sandbox.hosts]
        if self.has_strangers_text:
            named = [pattern for pattern in named if pattern.partition(":")[0] != ANY_PUBLIC]
        return self._kept(Gate(Allowance(named, learned=learned.hosts_of(self.repo), trusted_texts=self.trusted_texts)))

    def _kept(self, gate: Gate) -> Gate:
        self._gates.append(gate)
        return gate

    def refused(self) -> list[RefusedHost]:
        needless = Allowance(self.provider.needless_hosts if self.provider else ())
        asked = {host: port for gate in self._gates for host, port in gate.refused.items()}
        news = [(host, port) for host, port in asked.items() if not needless.closest_zone(host, port)]
        # Only for a public comment must ghb know which names are private. There, a lookup reveals nothing more.
        return overlapped(lambda pair: describe_refused(*pair, look_up=self.is_public), news)
