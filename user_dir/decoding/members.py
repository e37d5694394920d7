"""Loading an ensemble's checkpoints for a fairseq task."""

from typing import Any

from fairseq import checkpoint_utils

from ..checkpoints import carried_text, read_checkpoint
from ..errors import UserError
from ..modules.mixture import Mixture
from .ensemble import Ensemble


def load_mixture(ensemble: Ensemble, task: Any) -> Mixture:
    models = []
    for path in ensemble.checkpoints:
        mismatch = UserError(
            f"{path} has other dictionaries than {task.cfg.data}; they must be the same, as "
            "`priormt prepare --vocab-from` makes them"
        )
        text = carried_text(read_checkpoint(path).get("task_state", {}), path)
        if text and not text.has_same_ids(task.text):
            raise mismatch
        try:
            (model,), _ = checkpoint_utils.load_model_ensemble([str(path)], task=task)
        except RuntimeError as error:
            if "size mismatch" not in str(error):
                raise
            raise mismatch from None
        model.to(task.device).make_generation_fast_(need_attn=False)
        models.append(model)
    return Mixture(models, ensemble.weights, len(task.target_dictionary))
