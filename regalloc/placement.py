"""Choose yes or no for each bundle that a value is live on, at the least total cost.

The value's life is cut into spans, one for each stretch inside a block. A span has a cost for each
of the four choices at its two ends. Splitting asks "in this register?" and spill placement asks
"is the slot up to date?".

Bundles are eliminated one at a time, which is exact and linear while each has at most two
neighbours left, as in most structured code. Otherwise the coldest links are ignored. The order is
found once, so that trying another register costs one pass.
"""

from __future__ import annotations

from regalloc.liveness import Layout


class Node:
    """A bundle."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.links: dict[int, _Link] = {}
        self.no = 0.0
        self.yes = 0.0
        self.chosen = False
        self.eliminated = False


class _Link:
    """Costs by the choices at `left` and `right`."""

    def __init__(self, left: Node, right: Node) -> None:
        self.left = left
        self.right = right
        self.weight = 0.0
        self.no_no = 0.0
        self.no_yes = 0.0
        self.yes_no = 0.0
        self.yes_yes = 0.0

    def across(self, node: Node) -> Node:
        return self.right if node is self.left else self.left

    def cost(self, node: Node, here: bool, there: bool) -> float:
        if here == there:
            return self.yes_yes if here else self.no_no
        return self.yes_no if here == (node is self.left) else self.no_yes

    def add(self, node: Node, no_no: float, no_yes: float, yes_no: float, yes_yes: float) -> None:
        self.no_no += no_no
        self.yes_yes += yes_yes
        self.no_yes += no_yes if node is self.left else yes_no
        self.yes_no += yes_no if node is self.left else no_yes


class _Step:
    """A node's elimination: what remained of its links, and the link that replaced the two."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.first: _Link | None = None
        self.second: _Link | None = None
        self.bypass: _Link | None = None


class Span:
    """A stretch inside one block. An end that is on no bundle counts as "no"."""

    def __init__(self, start: int, end: int, weight: float) -> None:
        self.start = start
        self.end = end
        self.weight = weight
        self.entry: Node | None = None
        self.exit: Node | None = None
        self.link: _Link | None = None
        self.no_no = 0.0
        self.no_yes = 0.0
        self.yes_no = 0.0
        self.yes_yes = 0.0
        # For the solver's clients.
        self.first_use = 0
        self.last_use = 0  # exclusive
        self.writes = False
        self.continues = False  # the value is still needed after the span
        self.free_until = 0
        self.free_since = 0

    def price(self, no_no: float, no_yes: float, yes_no: float, yes_yes: float) -> None:
        self.no_no = no_no
        self.no_yes = no_yes
        self.yes_no = yes_no
        self.yes_yes = yes_yes

    def enters(self) -> bool:
        return self.entry is not None and self.entry.chosen

    def leaves(self) -> bool:
        return self.exit is not None and self.exit.chosen

    def cost(self) -> float:
        if self.enters():
            return self.yes_yes if self.leaves() else self.yes_no
        return self.no_yes if self.leaves() else self.no_no


class Network:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.spans: list[Span] = []
        self.nodes: dict[int, Node] = {}
        self.links: list[_Link] = []
        self.order: list[_Step] = []

    def add(self, start: int, end: int) -> None:
        """Add the spans of a segment."""
        layout = self.layout
        for block in range(layout.block_at(start), layout.block_at(end - 1) + 1):
            block_start = layout.starts[block]
            block_end = layout.starts[block + 1]
            span = Span(max(start, block_start), min(end, block_end), layout.weights[block])
            if start <= block_start:
                span.entry = self._node(layout.entry_bundle[block])
            if end >= block_end:
                span.exit = self._node(layout.exit_bundle[block])
                span.continues = True
            if span.entry is not None and span.exit is not None and span.entry is not span.exit:
                span.link = self._link(span.entry, span.exit, span.weight)
            self.spans.append(span)

    def _node(self, bundle: int) -> Node:
        node = self.nodes.get(bundle)
        if node is None:
            node = self.nodes[bundle] = Node(bundle)
        return node

    def _link(self, left: Node, right: Node, weight: float) -> _Link:
        link = left.links.get(right.number)
        if link is None:
            link = left.links[right.number] = right.links[left.number] = _Link(left, right)
            self.links.append(link)
        link.weight += weight
        return link

    def plan(self) -> None:
        """Find the order of elimination, once all spans are added."""
        nodes = list(self.nodes.values())
        ready = [node for node in nodes if len(node.links) <= 2]
        self._drain(ready)
        if len(self.order) < len(nodes):
            rest = [link for link in self.links if not link.left.eliminated]
            rest.sort(key=_link_weight)
            for link in rest:
                if link.left.links.get(link.right.number) is link:
                    _detach(link, ready)
                    self._drain(ready)
            for node in nodes:
                while len(node.links) > 2:  # only links that eliminations made are left
                    _detach(min(node.links.values(), key=_link_weight), ready)
                self._drain(ready)

    def _drain(self, ready: list[Node]) -> None:
        while ready:
            node = ready.pop()
            if node.eliminated or len(node.links) > 2:
                continue
            node.eliminated = True
            step = _Step(node)
            self.order.append(step)
            for link in node.links.values():
                if step.first is None:
                    step.first = link
                else:
                    step.second = link
            first = step.first
            second = step.second
            if first is not None and second is not None:
                weight = min(first.weight, second.weight)
                step.bypass = self._link(first.across(node), second.across(node), weight)
                _detach(second, ready)
            if first is not None:
                _detach(first, ready)

    def reset(self) -> None:
        for step in self.order:
            step.node.no = step.node.yes = 0.0
        for link in self.links:
            link.no_no = link.no_yes = link.yes_no = link.yes_yes = 0.0

    def solve(self) -> float:
        """Set each node's `chosen`, given the spans' prices and anything added to the nodes since
        `reset`; return the cost of the spans."""
        for span in self.spans:
            entry = span.entry
            exit = span.exit
            if entry is None:
                if exit is not None:
                    exit.no += span.no_no
                    exit.yes += span.no_yes
            elif span.link is not None:
                span.link.add(entry, span.no_no, span.no_yes, span.yes_no, span.yes_yes)
            else:
                entry.no += span.no_no
                entry.yes += span.yes_no if exit is None else span.yes_yes
        for step in self.order:
            _eliminate(step)
        for index in range(len(self.order) - 1, -1, -1):
            step = self.order[index]
            node = step.node
            no = node.no
            yes = node.yes
            if step.first is not None:
                there = step.first.across(node).chosen
                no += step.first.cost(node, False, there)
                yes += step.first.cost(node, True, there)
            if step.second is not None:
                there = step.second.across(node).chosen
                no += step.second.cost(node, False, there)
                yes += step.second.cost(node, True, there)
            node.chosen = yes < no
        total = 0.0
        for span in self.spans:
            total += span.cost()
        return total


def _link_weight(link: _Link) -> float:
    return link.weight


def _detach(link: _Link, ready: list[Node]) -> None:
    del link.left.links[link.right.number]
    del link.right.links[link.left.number]
    ready.append(link.left)
    ready.append(link.right)


def _eliminate(step: _Step) -> None:
    """Charge the node's best choice, for each choice of its neighbours, to those."""
    node = step.node
    first = step.first
    if first is None:
        return
    no_if_no = node.no + first.no_no
    yes_if_no = node.yes + first.cost(node, True, False)
    no_if_yes = node.no + first.cost(node, False, True)
    yes_if_yes = node.yes + first.yes_yes
    near = first.across(node)
    second = step.second
    if second is None or step.bypass is None:
        near.no += min(no_if_no, yes_if_no)
        near.yes += min(no_if_yes, yes_if_yes)
        return
    leave = second.cost(node, True, False)
    enter = second.cost(node, False, True)
    step.bypass.add(
        near,
        min(no_if_no + second.no_no, yes_if_no + leave),
        min(no_if_no + enter, yes_if_no + second.yes_yes),
        min(no_if_yes + second.no_no, yes_if_yes + leave),
        min(no_if_yes + enter, yes_if_yes + second.yes_yes),
    )
