"""Learning from permutations.

An *ordering* lists items best first; *ranks* give each item's place, 1 being best.
"""

import lazy_loader as _lazy_loader

# The public names are those of __init__.pyi. The models take a second to import, which a consensus
# should not pay for, so each name loads at its first use.
_public, _, _names = _lazy_loader.attach_stub(__name__, __file__)

# Walking the package must not need matplotlib.
__all__ = [_name for _name in _names if _name != "plots"]


def __getattr__(name: str) -> object:
    if name != "__version__":
        return _public(name)
    # The core imports numpy, which must wait until the command can answer Ctrl-C.
    from stagewise._core import VERSION

    return VERSION


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
