"""The one base class: thin methods over a state and what it compiles to."""

import sys

from autotok.batch import alignment, batch_encoding, options
from autotok.porting import paddle_vocab

# Pickles of layout 1 look for their classes under these names.
for _module in (alignment, batch_encoding, options, paddle_vocab):
    sys.modules[f"{__name__}.{_module.__name__.rpartition('.')[2]}"] = _module
