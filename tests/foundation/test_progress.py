import time

import pytest

from matechoice.inference import progress


def nested_jobs(show):
    with progress.progress_bar("Outer", show=show), progress.progress_bar("Inner", 2) as advance:
        advance()
        time.sleep(0.3)


@pytest.mark.parametrize(("show", "printed"), [(True, "Outer...\n"), (False, "")])
def test_the_outermost_job_decides_what_is_shown(monkeypatch, capsys, show, printed):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt), progress.progress_bar("Stopped", show=False):
        raise KeyboardInterrupt
    nested_jobs(show)
    assert tuple(capsys.readouterr()) == ("", printed)
