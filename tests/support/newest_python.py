"""Runs pytest, with these arguments, on conda-forge's newest Python and not as root.

It installs the last commit in a new home, with an empty cache. Root hands that to `nobody`.
"""

import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import micromamba

# They name folders of the user who started this.
_PERSONAL = ("XDG_", "PIBUS_", "PI_", "MAKE", "MFLAGS")


def main():
    home = Path(tempfile.mkdtemp(prefix="pibus-")).resolve()
    python, checkout, scratch = home / "python", home / "pibus", home / "tmp"
    python.mkdir(), scratch.mkdir()
    micromamba.create("python", python, "--always-copy")  # chown must not reach its cache
    subprocess.run(["git", "clone", "--quiet", "--no-hardlinks", ".", checkout], check=True)

    user, switch = pwd.getpwuid(os.geteuid()), {}
    path = os.get_exec_path()
    if user.pw_uid == 0:
        path = [folder for folder in path if not Path(folder).is_relative_to(user.pw_dir)]
        user = pwd.getpwnam("nobody")
        switch = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        subprocess.run(["chown", "-hR", f"{user.pw_uid}:{user.pw_gid}", home], check=True)
    env = {name: value for name, value in os.environ.items() if not name.startswith(_PERSONAL)}
    env |= {"HOME": str(home), "TMPDIR": str(scratch), "USER": user.pw_name}
    env |= {"LOGNAME": user.pw_name, "PATH": os.pathsep.join([str(python / "bin"), *path])}

    for command in ["make", "dev", "tools"], [".venv/bin/pytest", *sys.argv[1:]]:
        if subprocess.run(command, cwd=checkout, env=env, **switch).returncode:
            sys.exit(f"{command[0]} failed as {user.pw_name}. Its files are kept in {home}.")
    shutil.rmtree(home)


if __name__ == "__main__":
    main()
