import logging

import pytest

from sddist import progress
from sddist.cli.bars import Bars
from sddist.progress import STAGES, Progress

USUAL = {name: stage.share for name, stage in STAGES.items() if stage.share}


@pytest.fixture
def clock(monkeypatch, caplog):
    now = [0.0]
    monkeypatch.setattr(progress, "perf_counter", lambda: now[0])
    caplog.set_level(logging.INFO, "sddist")
    return now


def run(clock, seconds):
    """Return the forecast of the run's length that is made halfway through each stage."""
    watched, forecasts = Progress(), []
    for name, share in USUAL.items():
        with watched.stage(name):
            clock[0] += seconds * share / sum(USUAL.values()) / 2
            watched.advanced(1, 2)
            forecasts.append(clock[0] + watched.seconds_left())
            clock[0] += seconds * share / sum(USUAL.values()) / 2
    return forecasts


def test_a_short_run_logs_one_line(clock, caplog):
    run(clock, 10)
    assert caplog.messages == ["Looking through the table."]


def test_a_long_run_says_what_it_does_and_how_long_is_left(clock, caplog):
    assert run(clock, 3600) == pytest.approx([3600] * len(USUAL))
    assert caplog.messages[1].startswith("Reading the rows. About ")
    assert caplog.messages[1].endswith(" minutes are left.")


def test_stages_that_will_not_run_are_not_waited_for(clock):
    watched = Progress()
    watched.ends_with("profile")
    with watched.stage("profile"):
        clock[0] = 120
        assert watched.time_left() == ""
        watched.advanced(1, 4)
        assert watched.time_left() == "About 6 minutes are left."


def test_a_terminal_shows_the_stage_in_words(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    bars = Bars()
    with bars.stage("gaps"):
        bars.advanced(1, 2)
    assert "Comparing the groups in each location" in capsys.readouterr().err
