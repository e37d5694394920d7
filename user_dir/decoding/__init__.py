"""From a trained model to translated text."""

from .translator import Translator

__all__ = ["Translator"]
