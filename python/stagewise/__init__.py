"""Learning from permutations.

An *ordering* lists items best first; *ranks* give each item's place, 1 being best.
"""

import lazy_loader as _lazy_loader

from stagewise._core import VERSION as __version__  # noqa: F401

# The public names are those of __init__.pyi. The models take a second to import, which a consensus
# should not pay for, so each name loads at its first use.
__getattr__, _, _names = _lazy_loader.attach_stub(__name__, __file__)

# Walking the package must not need matplotlib.
__all__ = [_name for _name in _names if _name != "plots"]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
