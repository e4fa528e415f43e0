"""One embedding model to a store, known by its vectors: its folder may move, but its weights may not change."""

from rifflebox.clock import now
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.rows import StoredModel
from rifflebox.logs import log
from rifflebox.schemas.errors import ModelError
from rifflebox.streams.progress import Progress
from rifflebox.streams.reembed import reembed
from rifflebox.text.embed import Encoder, load_encoder
from rifflebox.text.models import DEFAULT_MODEL
from rifflebox.text.vectors import PROBE, is_same_model, pack

# The default model of the first format.
_UNTUNED = "Xenova/all-MiniLM-L6-v2"


def settle_model(ledger: Ledger, setting: str | None) -> tuple[str, Encoder]:
    """The store's name for its model, and the model. Blocks while it loads.

    A new store takes the model that is set, and one that has an earlier default moves to the present one. Any other
    store refuses a model that is not its own.
    """
    own = ledger.model()
    follows_the_default = own is None or own.name in (DEFAULT_MODEL, _UNTUNED)
    name = setting or (own.name if own and not follows_the_default else DEFAULT_MODEL)
    encoder = load_encoder(name)
    own = own or ledger.adopt_model(StoredModel(name, encoder.probe))
    if not is_same_model(encoder.probe, own.probe):
        is_uncentred = is_same_model(pack(encoder.model.run([PROBE])[0]), own.probe)  # as the first format held vectors
        if is_uncentred or (follows_the_default and name == DEFAULT_MODEL):
            log("The store's messages are being embedded again. This happens once.", model=name)
            reembed(ledger, name, now, Progress())
            return name, encoder
        other = "the different model now under that name" if name == own.name else name
        raise ModelError(
            f"The store {ledger.name} holds vectors from {own.name}, which cannot be mixed with those of {other}. "
            "Set `model` in the policy to the store's model, use a new store, or run `rifflebox reembed`."
        )
    return own.name, encoder
