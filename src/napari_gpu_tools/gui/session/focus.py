"""Which layers are visible while a step is selected."""

from typing import Any, Protocol

from napari.layers import Image, Labels

from ...execution import Kind
from ...workflow.advice import original_image
from ...workflow.graph import Workflow
from ...workflow.nodes import Node, Source, Step, chain_of, file_of

_FADED = 0.3  # of its opacity, for labels that lie over a selected image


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
        self._opacities: dict[Node, float] = {}
        self._applied: Any = None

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
        is_image = isinstance(subject, Step) and self._is(subject, Image)
        for node in nodes:
            if (layer := self._layers.layer_of(node)) is not None:
                is_overlay = isinstance(node, Step) and isinstance(layer, Labels)
                is_faded = is_overlay and visible.get(node, False) and (is_image or self.is_before)
                self._fade(node, layer, is_faded and node is not subject)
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
        """Whether they are labels of one chain, or it is the very result to compare with."""
        return any(
            node is other
            or (
                self._is(node, Labels)
                and self._is(other, Labels)
                and (node in chain_of(other) or other in chain_of(node))
            )
            for other in shown
        )

    def _replaces(self, result: Node | None, source: Node) -> bool:
        """Whether the source would shine through its result, or stick out around it."""
        ours, theirs = self._layers.layer_of(result), self._layers.layer_of(source)
        if type(ours) is not type(theirs):
            return False
        is_opaque = isinstance(ours, Image) and ours.blending != "additive"
        return not (is_opaque and ours.level_shapes[0].tolist() == theirs.level_shapes[0].tolist())

    def _fade(self, node: Node, layer: Any, is_faded: bool) -> None:
        if is_faded and node not in self._opacities:
            self._opacities[node] = layer.opacity
            layer.opacity *= _FADED
        elif not is_faded and node in self._opacities:
            own = self._opacities.pop(node)
            layer.opacity = own if layer.opacity == own * _FADED else layer.opacity

    def _can_show(self, node: Node) -> bool:
        return _is_on(node) and self._layers.layer_of(node) is not None

    def _is(self, node: Node | None, kind: type) -> bool:
        return isinstance(self._layers.layer_of(node), kind)


def _is_on(node: Node) -> bool:
    return not isinstance(node, Step) or node.settings.is_on
