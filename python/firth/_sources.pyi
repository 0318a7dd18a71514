from ._models import Module as Module
