"""How users' values are stored: as JSON, in which markers stand for the rest (see `model.markers`).

`encoding` and `decoding` are the ways in and out. `lossy` is the mode "json", and `exact` the other.
`tables`, `arrays`, `objects` and `pictures` are the formats of the files, which `storage` keeps.
"""

from axiom_nb.model.data.markers import MARKER
from axiom_nb.values.decoding import as_plain, decode, decode_call, decode_each, restored
from axiom_nb.values.encoding import (
    conversion_warning,
    encode,
    encode_inputs,
    encode_output,
    plain_copy,
)
from axiom_nb.values.file import File
from axiom_nb.values.storage import (
    UnreadableValue,
    blocked_by,
    keep,
    replace_stored,
    stored_in,
    verify,
)

__all__ = [
    "MARKER",
    "File",
    "UnreadableValue",
    "as_plain",
    "blocked_by",
    "conversion_warning",
    "decode",
    "decode_call",
    "decode_each",
    "encode",
    "encode_inputs",
    "encode_output",
    "keep",
    "plain_copy",
    "replace_stored",
    "restored",
    "stored_in",
    "verify",
]
