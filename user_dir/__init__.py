"""priormt: a fairseq --user-dir for translation from little parallel text.

Importing this registers nothing and loads no torch. fairseq imports `tasks/` and `models/` itself.
"""

__version__ = "0.1.0"
