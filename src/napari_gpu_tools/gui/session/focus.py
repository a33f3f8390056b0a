"""Which layers are visible while a step is selected."""

from typing import Any, Protocol

from napari.layers import Image, Labels

from ...execution import Kind
from ...workflow.advice import original_image
from ...workflow.graph import Workflow
from ...workflow.nodes import Node, Source, Step, chain_of, file_of

# Of their opacity, for labels that lie over the selected step, and over its table's objects.
_FADED, _HALF_FADED = 0.3, 0.6


class Layers(Protocol):
    workflow: Workflow

    def layer_of(self, node: Node | None) -> Any: ...
    def root_of(self, node: Node | None) -> Source | None: ...


class Focus:
    """Shows one node over the image that it came from, with the final labels and other channels.

    It acts when the selection or the set of layers changes, and leaves the eyes to the user in
    between. What the user has hidden stays hidden, unless it is selected.

    Attributes
    ----------
    is_before
        Show the node's input in its place.
    hidden
        The nodes whose layers were hidden to let another be seen.
    """

    def __init__(self, layers: Layers) -> None:
        self.node: Node | None = None
        self.is_before = False
        self.hidden: set[Node] = set()
        self._layers, self._workflow = layers, layers.workflow
        self._opacities: dict[Node, tuple[float, float]] = {}  # a layer's own, and its share
        self._applied: Any = None

    def needs_layer(self, step: Step) -> bool:
        """Whether it is looked at, is the input or the backdrop of that, or is final."""
        chain = [node for node in chain_of(self.node) if _is_on(node) and _has_layer(node)]
        in_view = chain[: 2 if self.node in chain else 1]
        if step in in_view or step.is_painted or not self._workflow.readers_of(step):
            return True
        is_image = step.plan is not None and step.plan.kind is Kind.IMAGE
        return step in map(original_image, in_view) if is_image else self._is_final(step)

    def apply(self) -> None:
        nodes = (*self._workflow.sources, *self._workflow.steps)
        forms = [(type(self._layers.layer_of(n)), _is_on(n), len(chain_of(n))) for n in nodes]
        if self._applied == (state := (self.node, self.is_before, nodes, forms)):
            return
        self._applied = state
        self.hidden &= set(nodes)
        shown = [node for node in chain_of(self.node) if self._can_show(node)]
        subject = next(iter(shown[self.is_before :] or shown), None)
        visible = {} if subject is None else self._wanted(subject, shown[0])
        is_step = isinstance(subject, Step) or self.is_before
        share = _FADED if subject is self.node or self.is_before else _HALF_FADED
        for node in nodes:
            if (layer := self._layers.layer_of(node)) is not None:
                is_overlay = isinstance(node, Step) and isinstance(layer, Labels)
                is_faded = is_overlay and visible.get(node, False) and is_step
                self._fade(node, layer, share if is_faded and node is not subject else 1)
                if node in visible and layer.visible != visible[node]:
                    layer.visible = visible[node]
                    (self.hidden.discard if visible[node] else self.hidden.add)(node)

    def _wanted(self, subject: Node, selected: Node) -> dict[Node, bool]:
        """For the layers of the subject's file that are to be changed, or kept as they are."""
        layer_of, root = self._layers.layer_of, self._layers.root_of(subject)
        backdrop = subject if self._is(subject, Image) else original_image(subject)
        wanted: dict[Node, bool] = {}
        for node in (*self._workflow.sources, *self._workflow.steps):
            is_related = file_of(self._layers.root_of(node)) is file_of(root)
            if not is_related or layer_of(node) is None:
                continue
            if node in (subject, backdrop):
                wanted[node] = True
            elif isinstance(node, Source):
                covers = [one for one in (subject, backdrop) if node in chain_of(one)]
                is_replaced = any(self._replaces(one, node) for one in covers)
                wanted[node] = not is_replaced and (node in self.hidden or layer_of(node).visible)
            else:
                is_kept = self._is_final(node) and not self._would_cover(node, subject, selected)
                wanted[node] = is_kept and (node in self.hidden or layer_of(node).visible)
        return wanted

    def _is_final(self, node: Node) -> bool:
        """Whether it is labels, spots or tracks that are measured, or end their chain."""
        if not _is_on(node) or self._is(node, Image):
            return False
        readers = [step for step in self._workflow.readers_of(node) if step.settings.is_on]
        if node.plan is not None and node.plan.kind is Kind.MASK:
            return not readers
        gives_pixels = [
            not s.plan or s.plan.has_pixels for s in readers if s.settings.source is node
        ]
        return not (gives_pixels and all(gives_pixels))

    def _would_cover(self, node: Node, *shown: Node) -> bool:
        """Whether it is one of those, or labels that they were made from or have become."""
        if not self._is(node, Labels):
            return node in shown
        return any(
            (node in chain_of(other) and self._is(other, Image | Labels))
            or (other in chain_of(node) and self._is(other, Labels))
            for other in shown
        )

    def _replaces(self, result: Node | None, source: Node) -> bool:
        """Whether the source would shine through its result, or stick out around it."""
        ours, theirs = self._layers.layer_of(result), self._layers.layer_of(source)
        if type(ours) is not type(theirs):
            return False
        is_opaque = isinstance(ours, Image) and ours.blending != "additive"
        return not (is_opaque and ours.level_shapes[0].tolist() == theirs.level_shapes[0].tolist())

    def _fade(self, node: Node, layer: Any, share: float) -> None:
        own, last = self._opacities.pop(node, (layer.opacity, 1))
        if layer.opacity != own * last:  # the user has set it since
            own = layer.opacity
        if share != last:
            layer.opacity = own * share
        if share != 1:
            self._opacities[node] = (own, share)

    def _can_show(self, node: Node) -> bool:
        return _is_on(node) and self._layers.layer_of(node) is not None

    def _is(self, node: Node | None, kind: Any) -> bool:
        return isinstance(self._layers.layer_of(node), kind)


def _has_layer(node: Node) -> bool:
    return node.plan is not None and node.plan.kind.layer is not None


def _is_on(node: Node) -> bool:
    return not isinstance(node, Step) or node.settings.is_on
