"""One embedding model to a store, known by its vectors: its folder may move, but its weights may not change."""

from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.rows import StoredModel
from rifflebox.schemas.errors import ModelError
from rifflebox.text.embed import DEFAULT_MODEL, Encoder, load_encoder
from rifflebox.text.vectors import pack, unpack

# Stores hold this sentence's vector, so it never changes.
_PROBE = "The delivery was late, and the app charged my card twice."
# Leaves room for quantisation and for another processor's rounding.
_SAME_MODEL = 0.97


def settle_model(ledger: Ledger, setting: str | None) -> tuple[str, Encoder]:
    """The store's name for its model, and the model. Blocks while it loads.

    A new store takes the model that is set; any other store refuses a model that is not its own.
    """
    own = ledger.model()
    name = setting or (own.name if own else DEFAULT_MODEL)
    encoder = load_encoder(name)
    probe = probe_of(encoder)
    own = own or ledger.adopt_model(StoredModel(name, probe))
    if not is_same_model(probe, own.probe):
        other = "the different model now under that name" if name == own.name else name
        raise ModelError(
            f"The store {ledger.name} holds vectors from {own.name}, which cannot be mixed with those of {other}. "
            "Set `model` in the policy to the store's model, use a new store, or run `rifflebox reembed`."
        )
    return own.name, encoder


def probe_of(encoder: Encoder) -> bytes:
    return pack(encoder.encode([_PROBE])[0])


def is_same_model(probe: bytes, other: bytes) -> bool:
    return len(probe) == len(other) and bool(unpack([probe, other]).prod(axis=0).sum() >= _SAME_MODEL)
