"""Task models of earlier format versions."""

import re

from firth.base.options import FIRST_RULES
from firth.formats.stored import Stored

_SHARED_BILSTM = re.compile(r"^backbone\.(?=project|compare|forwards|backwards)")


def from_version_1(stored: Stored) -> None:
    """This leaves out the model's encoders. A save without `apart` has one BiLSTM for all of them."""
    stored.settings["facts"]["rules"] = FIRST_RULES
    stored.settings.setdefault("apart", False)
    for name in list(stored.arrays):
        stored.arrays[_SHARED_BILSTM.sub("backbone.bilstms.0.", name)] = stored.arrays.pop(name)
