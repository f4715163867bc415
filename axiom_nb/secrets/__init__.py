"""A home's secrets: `storage` keeps them encrypted, and `masking` hides them in what is stored."""

from axiom_nb.secrets.storage import (
    KEY_VARIABLE,
    NAME,
    REFERENCE,
    delete,
    forget,
    key_file,
    keyed_digest,
    mask_of,
    names,
    require_name,
    resolved,
    reveal,
    store,
)

__all__ = [
    "KEY_VARIABLE",
    "NAME",
    "REFERENCE",
    "delete",
    "forget",
    "key_file",
    "keyed_digest",
    "mask_of",
    "names",
    "require_name",
    "resolved",
    "reveal",
    "store",
]
