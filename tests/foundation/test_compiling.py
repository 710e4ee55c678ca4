import subprocess
import sys

KERNEL = """
from matechoice.models.compiling import cached
from .middle import STEP

@cached()
def step(x):
    return x + STEP
"""
SCRIPT = "from package.kernel import step; print(step(1), len(step.stats.cache_hits))"


def test_a_kernel_is_reused_until_something_that_it_imports_changes(tmp_path):
    def run(step):
        (tmp_path / "package" / "constants.py").write_text(f"STEP = {step}\n")
        command = [sys.executable, "-c", SCRIPT]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    (tmp_path / "package").mkdir()
    (tmp_path / "package" / "kernel.py").write_text(KERNEL)
    (tmp_path / "package" / "middle.py").write_text("from .constants import STEP\n")
    assert [run(1), run(1), run(10)] == [["2", "0"], ["2", "1"], ["11", "0"]]
