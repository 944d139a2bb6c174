"""Turn the config file's bytes into YAML nodes, within limits that keep a bad file from costing time."""

from pathlib import Path

import yaml

from ghb_core.base.errors import UsageError
from ghb_core.config.parser import NO_BREAK_SPACES, Node, is_null, located

MAX_DEPTH = 20
MAX_ALIASES = 1_000
MAX_REPEATED_SIZE = 500_000  # How much aliases may repeat in all, in characters.
_NODE_SIZE = 10  # What a node counts for besides its text, so that empty ones add up too.
_STANDARD_TAG = "tag:yaml.org,2002:"


def compose(data: bytes, path: Path) -> Node | None:
    """The file's one document, or None if it has none."""
    try:
        return _Loader(data, path).only_document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(f"{path}, line {line}: {error.problem}; {_remedy(error)}") from None
    except yaml.YAMLError:
        raise UsageError(f"{path} is not UTF-8 text, or holds control characters; save it as plain UTF-8") from None


def _remedy(error: yaml.MarkedYAMLError) -> str:
    said = str(error)
    if "found character '\\t'" in said:
        return "use spaces, not tabs"
    if "found character '@'" in said:
        return "drop the @, or put the value in quotes"
    if "found character '`'" in said:
        return "remove Markdown's ``` lines, and put a value that starts with ` in quotes"
    if "while scanning an alias" in said or "found undefined alias" in said:
        return "put a value that starts with * in quotes"
    return "check its indentation, brackets and quotes, and that a space follows each key's colon"


class _Loader(yaml.SafeLoader):
    def __init__(self, data: bytes, path: Path) -> None:
        super().__init__(data)
        self.name = str(path)  # Each node's mark carries it.
        self.depth = 0
        self.alias_count = 0
        self.repeated_size = 0
        self.sizes: dict[Node, int] = {}  # Of each finished node, with its aliases written out.

    def only_document(self) -> Node | None:
        """Empty documents are passed over, so a stray `---` does no harm."""
        found = None
        while self.check_node():
            start = self._next_event()
            document = self.get_node()
            if is_null(document):
                continue
            if found is not None:
                raise located(start, "this `---` starts a second document, but the config is one; remove the line")
            found = document
        return found

    def peek(self, index: int = 0) -> str:
        """Show the scanner a no-break space as a space. It copies values by other means, so they keep theirs."""
        character: str = super().peek(index)
        return " " if character in NO_BREAK_SPACES else character

    def compose_node(self, parent: Node, index: Node) -> Node:
        event = self._next_event()
        if isinstance(event, yaml.AliasEvent):
            target = super().compose_node(parent, index)
            self._count_alias(event, target)
            return target

        # YAML would drop the first word of `verify: ! grep TODO` in silence.
        if event.tag and not event.tag.startswith(_STANDARD_TAG):
            raise located(event, "YAML reads a leading ! as a tag; put the value in quotes")
        if self.depth == MAX_DEPTH:
            raise located(event, f"this is nested over {MAX_DEPTH} deep; check its brackets and indentation")
        self.depth += 1
        node: Node = super().compose_node(parent, index)
        self.depth -= 1

        self.sizes[node] = self._size(node)
        if node.id == "mapping":
            node.value = _with_merges(node.value)
        return node

    def _next_event(self) -> Node:
        return self.peek_event()  # type: ignore[no-untyped-call]

    def _count_alias(self, alias: Node, target: Node) -> None:
        if target not in self.sizes:
            raise located(alias, f"*{alias.anchor} stands inside the value that it names; remove it")
        self.alias_count += 1
        self.repeated_size += self.sizes[target]
        if self.alias_count > MAX_ALIASES or self.repeated_size > MAX_REPEATED_SIZE:
            raise located(alias, "aliases repeat too much by here; give shared settings once, at the top level")

    def _size(self, node: Node) -> int:
        if node.id == "scalar":
            return _NODE_SIZE + len(node.value)
        if node.id == "sequence":
            return _NODE_SIZE + sum(self.sizes[item] for item in node.value)
        return _NODE_SIZE + sum(self.sizes[key] + self.sizes[value] for key, value in node.value)


def _with_merges(pairs: list[tuple[Node, Node]]) -> list[tuple[Node, Node]]:
    """Replace each `<<` by the keys that it brings. A mapping's own key wins, and then the first one merged."""
    kept = []
    sources = []
    for key, value in pairs:
        if key.tag != _STANDARD_TAG + "merge":
            kept.append((key, value))
        elif value.id == "sequence":
            sources.extend(value.value)
        else:
            sources.append(value)

    taken = {key.value for key, _ in kept if key.id == "scalar"}
    for source in sources:
        if source.id != "mapping" or any(key.id != "scalar" for key, _ in source.value):
            raise located(source, "`<<` merges `key: value` lines; give it an alias of some, such as *defaults")
        kept.extend((key, value) for key, value in source.value if key.value not in taken)
        taken.update(key.value for key, _ in source.value)
    return kept
