"""Call a function in Devito's environment, which has its own Python and no `nlk`."""

import importlib
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

PEER_PYTHON = Path(__file__).parents[1] / ".venv-bench" / "bin" / "python"


def call_peer(module_name, function_name, **arguments):
    """Return `module.function(**arguments)`; arguments and result are built-in types or arrays."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "message.pickle"
        path.write_bytes(pickle.dumps(arguments))
        command = [PEER_PYTHON, __file__, module_name, function_name, path]
        subprocess.run(command, check=True, env=os.environ | {"DEVITO_LOGGING": "ERROR"})
        return pickle.loads(path.read_bytes())


if __name__ == "__main__":
    function = getattr(importlib.import_module(sys.argv[1]), sys.argv[2])
    message_path = Path(sys.argv[3])
    message_path.write_bytes(pickle.dumps(function(**pickle.loads(message_path.read_bytes()))))
