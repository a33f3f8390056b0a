"""Which steps a batch would run."""

from typing import NamedTuple

from ....workflow.recording.recipe import Recipe
from ....workflow.recording.recording import Recording
from ...session import Session


class Offer(NamedTuple):
    """What a run would do, in a sentence too, and how it would differ from the viewer."""

    recipe: Recipe | None
    description: str
    warnings: list[str]


def offer_of(session: Session, loaded: Recipe | None, recording: Recording) -> Offer:
    """With nothing loaded or recorded, a batch runs the viewer's steps as they are."""
    recipe, origin = loaded or recording.recipe(), "loaded" if loaded else "recorded"
    if recipe is None:
        recording = Recording(session.workflow)
        recording.take_existing()
        recipe, origin = recording.recipe(), "current"
    if recipe is None:
        return Offer(None, "Add steps, or load a workflow under Macro.", [])
    if not (calls := recipe.needed().calls):
        return Offer(None, "Tick a result to save under Macro.", [])
    saved = ", ".join([call.name for call in calls if call.saved])
    text = f"Runs {len(calls)} {origin} step{'s' * (len(calls) > 1)}, and saves {saved}."
    return Offer(recipe, text, [] if loaded else warnings_of(session, recording))


def warnings_of(session: Session, recording: Recording) -> list[str]:
    source, found = recording.input, recording.warnings()
    if source is not None and (entry := session.source_layers.get(source)):
        axes = session.axes_of(source)
        if entry.level:
            found.append(f"{source.name!r} is used at a coarse level, but files are not.")
        if (own := entry.layer.metadata.get("axes", axes)) != axes:
            found.append(f"Files like {source.name!r} say {own}. Run with --axes {axes}.")
    return found
