"""x"""

from rifflebox.api.scope import Scope


class Asking(Scope):
    pass
