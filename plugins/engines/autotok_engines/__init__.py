"""fastokens, gigatoken and tokie as engines for autotok. Each library is imported only when it is chosen."""

from autotok_engines.libraries import Fastokens, Gigatoken, Tokie

__all__ = ["Fastokens", "Gigatoken", "Tokie"]
