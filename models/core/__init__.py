"""What a model file needs."""

from bayeszoo.data.dataset import Columns, Dataset
from bayeszoo.models.core.declare import inputs, pm, pt, raw_weights, script
from bayeszoo.models.core.model import Example, Model
from bayeszoo.models.core.settings import Setting

__all__ = ["Columns", "Dataset", "Example", "Model", "Setting", "inputs", "pm", "pt", "raw_weights", "script"]
