"""Sets up a private environment in `.venv` when needed, then runs the product or its tests.

python run.py [--code FILE] [Streamlit options]
python run.py fit|bench|check|classify ...
python run.py test [pytest options]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(target: str) -> None:
    wanted = b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml"))
    receipt = ENVIRONMENT / f"installed{target}"
    if receipt.exists() and receipt.read_bytes() == wanted:
        return
    print("Setting up .venv. This takes a minute or two, once.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    # An older wheel beats building from source, which needs a compiler.
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--prefer-binary"]
    if subprocess.call([*pip, "--editable", f".{target}"], cwd=ROOT):
        sys.exit("Setting up failed; pip's message is above. Delete .venv to start afresh.")
    receipt.write_bytes(wanted)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (this file is what an older Python would run)
        sys.exit("softmax-engine needs Python 3.11 or later.")
    if arguments[:1] == ["test"]:
        install("[test]")
        os.chdir(ROOT)
        command = [str(PYTHON), "-m", "pytest", *arguments[1:]]
    else:
        install("")
        if not arguments or arguments[0].startswith("--"):
            arguments = ["dashboard", *arguments]
        # -P, so that a file such as numpy.py in the user's folder is not imported by mistake.
        command = [str(PYTHON), "-P", "-m", "softmax_engine", *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)  # so that stopping this process stops the server
    try:
        return subprocess.call(command)
    except KeyboardInterrupt:
        return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
