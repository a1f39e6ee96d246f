"""From priors by name to the settings that state them, by the slots that a model declares."""

from collections.abc import Collection, Iterator, Mapping, Sized

from bayeszoo.analytic.core.companion import Choice, Settings
from bayeszoo.analytic.core.defaults import in_force
from bayeszoo.data.dataset import Dataset
from bayeszoo.data.design.priors import Prior, UnknownNameError, parse_prior
from bayeszoo.data.errors import Caution, InputError, unknown
from bayeszoo.models.core.model import Model
from bayeszoo.models.core.priors import Context, Names, Slot, Stated
from bayeszoo.models.core.settings import read_all

NOISE = ("sigma", "sd", "noise", "noise_sd", "variance")  # what a user may call a noise that goes by another name


def check_taken(model: Model, priors: object) -> None:
    """Refuse them at once, whatever they say, if the model has no name to give one to."""
    if model.takes_priors or priors is None or (isinstance(priors, Sized) and not len(priors)):
        return
    if model.is_own:
        raise InputError("A PyMC model states its own priors, so it takes none by name. Change them in the model.")
    raise InputError(f"{model.name} takes no priors by name.{_otherwise(model)}")


def restated(
    model: Model, data: Dataset, priors: Mapping[str, str], values: Settings, given: Collection[str]
) -> Stated:
    """`values` are the settings so far. Those that the user has `given` may not be changed."""
    check_taken(model, priors)
    context = Context(data, values, model.defaults, model.companion)
    slots = [(slot, slot.names(context)) for slot in model.by_name.slots]
    places = {name: _place(name, slots, model, data) for name in priors}
    chosen, notes = dict[str, Choice](), [note for name in priors for note in _shadowed(name, slots, data)]
    for index, (slot, layers) in enumerate(slots):
        own = {name: parse_prior(text) for name, text in priors.items() if places[name][0] == index}
        if not own:
            continue
        each = _by_element(own, slot, layers, {name: places[name][1] for name in own}, model)
        stated = slot.state(each, context._replace(values={**values, **in_force(chosen, {})}))
        if clashes := [name for name in (*stated.chosen, *slot.clashes) if name in given]:
            name = next(iter(own))
            raise InputError(
                f"The prior {name} ~ {own[name]} and the setting {clashes[0]} both shape that prior. Give one of them."
            )
        chosen |= stated.chosen
        notes += stated.notes
        _check_sizes(model, stated, own)
    return Stated(chosen, tuple(notes))


def _place(name: str, slots: list[tuple[Slot, Names]], model: Model, data: Dataset) -> tuple[int, int]:
    """The first slot that has the name, and its first layer that has."""
    for index, (_, layers) in enumerate(slots):
        for depth, layer in enumerate(layers):
            if name in layer:
                return index, depth
    known = [key for _, layers in slots for layer in layers for key in layer if not key.startswith("w[")]
    bare = name[2:-1] if name.startswith("w[") and name.endswith("]") else name
    if bare in (*data.x_names, *["Intercept"] * (data.intercept and "w" in known and bare not in known), *NOISE):
        takes = f"It takes: {model.by_name}."
        raise InputError(f"{model.name} cannot take a prior for {name!r} by name. {takes}{_otherwise(model)}")
    raise UnknownNameError(name, str(unknown("name for a prior", bare, known)))


def _shadowed(name: str, slots: list[tuple[Slot, Names]], data: Dataset) -> Iterator[str]:
    """A column may have a parameter's name."""
    if name in data.x_names and sum(name in layer for _, layers in slots for layer in layers) > 1:
        yield Caution(f"The prior for {name!r} is on the parameter of that name. For the column, write w[{name}].")


def _by_element(
    priors: Mapping[str, Prior], slot: Slot, layers: Names, depths: Mapping[str, int], model: Model
) -> dict[str, Prior]:
    owners: dict[str, str] = {}
    for name in sorted(priors, key=depths.__getitem__):
        if priors[name].family not in slot.families:
            raise InputError(
                f"In {model.name} the prior for {name!r} must be {' or '.join(slot.families)}, not "
                f"{priors[name].family}.{_instead(model)}"
            )
        for element in layers[depths[name]][name]:
            if element in owners and depths[owners[element]] == depths[name]:
                raise InputError(f"{owners[element]!r} and {name!r} are the same, and are given two priors. Keep one.")
            owners[element] = name
    return {element: priors[name] for element, name in owners.items()}


def _check_sizes(model: Model, stated: Stated, priors: Mapping[str, Prior]) -> None:
    """The settings must be such as the user could have given, or a saved run would not open."""
    try:
        read_all(model.settings, in_force(stated.chosen, {}))
    except InputError as error:
        raise InputError(f"The prior for {', '.join(priors)} is too extreme. {error}") from None


def _otherwise(model: Model) -> str:
    names = [setting.name for setting in model.settings if setting.prior]
    settings = f" Its prior's settings are {', '.join(names)}: see `bayeszoo show {model.name}`." if names else ""
    return settings + _instead(model)


def _instead(model: Model) -> str:
    return f" For other priors by name, use {model.by_name.instead}." if model.by_name.instead else ""
