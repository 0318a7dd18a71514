from ._models import Flow as Flow
from ._models import Module as Module
