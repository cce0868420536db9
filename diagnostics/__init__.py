"""Is my classifier's loss what it should be, and if not, why?"""

import lazy_loader

__version__ = "0.1.0"

# __init__.pyi lists the names. Each is imported on first use, so a command loads only its check.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
