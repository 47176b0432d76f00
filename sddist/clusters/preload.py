"""All that a local worker would import. A fork server imports this once, for all of them."""

import gc
from importlib import import_module

gc.disable()  # the libraries make no garbage, and looking for it takes a fifth of their time
import_module("distributed")
import_module("sddist.pipeline")
gc.freeze()
gc.enable()
