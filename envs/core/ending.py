from .abilities import Ending, EndsByAgreement

__all__ = ["Ending", "EndsByAgreement"]
