"""Running a user's script in a process of its own."""

import os
import subprocess
import sys


def start(code, folder, name="script.py", **environment):
    """Start a script as the leader of a new process group, as a shell would."""
    script = folder.parent / f"{folder.name}-{name}"
    script.write_text(code, encoding="utf-8")
    return subprocess.Popen(
        [sys.executable, script],
        cwd=folder,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def python(code, folder, check=True, **environment):
    process = start(code, folder, **environment)
    stdout, stderr = process.communicate()
    assert not (check and process.returncode), stderr
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
