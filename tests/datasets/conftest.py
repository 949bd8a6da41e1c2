from tests.commands import command
from tests.datasets.files import write

__all__ = ["command", "write"]
