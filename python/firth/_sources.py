from ._models import *  # noqa: F403
