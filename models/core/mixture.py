"""What the declarations of mixtures share."""

from bayeszoo.models.core.settings import Setting, positive, whole

MAX_COMPONENTS = 50
WEIGHTS = (
    Setting("components", "how many there are", whole(1, MAX_COMPONENTS), 2),
    Setting("alpha0", "prior count of each component; below 1, spare ones empty", positive, 1.0, prior=True),
)
