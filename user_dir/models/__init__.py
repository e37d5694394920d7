"""The model that fairseq registers."""

# fairseq imports a user dir's models/ and tasks/, but not its criterions/.
from ..criterions import lm_prior_cross_entropy  # noqa: F401
