import os
import signal
import socket
import sqlite3
from contextlib import closing

import httpx
import psutil
import pytest

from feeddock.monitoring import health
from landing_core.landing.heartbeat import live_runners
from landing_core.landing.poll_requests import request_poll
from tests.feeddock.runner.running import (
    ANY_PORT,
    eventually,
    is_alive,
    just_missed,
    rows,
    running,
    watch_from_before_the_deadline,
)
from tests.harness import DROP, despatches, feed, inbox, mail

OFTEN, SELDOM = f'{DROP}schedule = "1s"\n', f'{DROP}schedule = "1d"\n'
FIRST, SECOND = "despatch_2026-09-14.csv", "despatch_2026-09-15.csv"


def polls(site):
    site.dock  # noqa: B018 - makes the manifest
    return [ok for (ok,) in site.query("select ok from looks order by id", "manifest.db")]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_it_loads_serves_and_stops_cleanly(site, number):
    site.configure(ANY_PORT, OFTEN, feed())
    with running(site, "run") as run:
        site.drop(FIRST, despatches("A"))
        eventually(lambda: run.logged("processed"))
        assert rows(site) == ["A"]
        assert httpx.get(f"{run.url}/healthz", timeout=60).status_code == 200
        assert live_runners(site.dock)
        assert run.stop(number) == 0
    assert {line["level"] for line in run.logged()} == {"info"}
    assert run.logged("processed")[0]["files"] == {"loaded": 1}
    assert not live_runners(site.dock)
    assert health(site.dock).ok


def test_announced_mail_is_loaded_whatever_the_schedule_and_after_the_server_restarts(site, mailbox):
    site.configure(ANY_PORT, mailbox.settings('schedule = "1d"'), feed(source="inbox"))
    with running(site, "run") as run:
        eventually(lambda: polls(site))
        listener = run.child("collect inbox")
        mailbox.deliver([mail({FIRST: despatches("A")})])
        eventually(lambda: rows(site) == ["A"])
        mailbox.stop()
        eventually(lambda: run.logged("look_failed"))
        mailbox.start()
        mailbox.deliver([mail({SECOND: despatches("B")})])
        eventually(lambda: rows(site) == ["A", "B"])
        assert is_alive(listener)
        assert run.stop() == 0


def test_a_rare_source_has_no_process_is_not_repeated_by_a_restart_and_answers_a_wish(site):
    site.configure(ANY_PORT, SELDOM, feed())
    with running(site, "run") as run:
        eventually(lambda: polls(site) and not run.find("collect drop"))
        run.stop()
    site.drop(FIRST, despatches("A"))
    with running(site, "run") as run:
        assert run.url
        assert polls(site) == [True]
        request_poll(site.dock, "drop")
        eventually(lambda: rows(site) == ["A"])


def test_a_wish_reaches_a_source_that_is_waiting(site):
    site.configure(ANY_PORT, f'{DROP}schedule = "115s"\n', feed())
    with running(site, "run"):
        eventually(lambda: polls(site))
        site.drop(FIRST, despatches("A"))
        request_poll(site.dock, "drop")
        eventually(lambda: rows(site) == ["A"], seconds=60)


def test_a_drop_is_sorted_once_its_files_are_processed(site):
    site.configure(ANY_PORT, f'{SELDOM}after = "move"\n', feed())
    site.drop(FIRST, despatches("A"))
    with running(site, "run"):
        eventually(lambda: list(site.folder.glob(f"incoming/completed/**/*{FIRST}*")))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_children_that_die_or_freeze_are_replaced(site, number):
    site.configure('lease = "2s"', ANY_PORT, OFTEN, feed())
    with running(site, "run") as run:
        assert run.url
        names = ("collect drop", "process", "check", "web")
        victims = [run.child(name) for name in (*names, "fork server")]
        for victim in victims:
            victim.send_signal(number)
        site.drop(FIRST, despatches("A"))
        eventually(lambda: rows(site) == ["A"])
        eventually(lambda: {line["child"] for line in run.logged("died")} >= set(names))
        assert all(run.child(name) not in victims for name in names)
        assert run.stop() == 0


def test_a_child_that_waits_for_ever_is_ended_and_holds_up_no_other(site):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        mute = inbox(silent.getsockname()[1], 'timeout = "1h"', name="mute")
        site.configure('lease = "1s"', ANY_PORT, mute, OFTEN, feed())
        site.drop(FIRST, despatches("A"))
        with running(site, "run") as run:
            eventually(lambda: rows(site) == ["A"])
            eventually(lambda: any(line["child"] == "collect mute" for line in run.logged("hung")))


def test_a_killed_supervisor_leaves_no_children_and_is_not_healthy(site):
    site.configure(ANY_PORT, OFTEN, feed())
    with running(site, "run") as run:
        assert run.url and run.child("collect drop")
        run.stop(signal.SIGKILL)
    assert health(site.dock).problems == ["The workers have died or are frozen."]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_browser_at_work_ends_with_the_supervisor(site, number):
    script = "import time\ndef sign_in(portal): pass\ndef download(portal, business_date): time.sleep(600)\n"
    site.write("script.py", script.encode())
    site.configure(ANY_PORT, '[sources.portal]\nkind = "portal"\nurl = "http://127.0.0.1:9"\nscript = "script.py"')
    with running(site, "run") as run:
        eventually(lambda: len(run.child("collect portal").children(recursive=True)) > 3)
        assert run.stop(number) == (0 if number == signal.SIGTERM else -number)


def test_a_refused_password_is_tried_once_until_it_is_mended(site, mailbox):
    mailbox.deliver([mail({FIRST: despatches("A")})])
    others = (ANY_PORT, OFTEN, feed(source="inbox"))
    site.configure(mailbox.settings('schedule = "1s"', password="wrong-password"), *others)
    with running(site, "run") as run:
        eventually(lambda: run.logged("look_failed") and polls(site).count(True) > 4)  # the drop's, as a clock
        assert polls(site).count(False) == 1
        site.write("draft", "\n".join((mailbox.settings(), *others)).encode()).rename(site.config)
        eventually(lambda: rows(site) == ["A"])


def test_healthz_fails_while_the_supervisor_is_frozen(site):
    site.configure('lease = "2s"', ANY_PORT, SELDOM, feed())
    with running(site, "run") as run:
        url = f"{run.url}/healthz"
        eventually(lambda: polls(site))
        with closing(sqlite3.connect(site.folder / "data/manifest.db", timeout=60)) as manifest:
            manifest.execute("begin exclusive")  # or it might freeze in mid-write, and SQLite would let nobody read
            run.process.send_signal(signal.SIGSTOP)
            eventually(lambda: psutil.Process(run.process.pid).status() == psutil.STATUS_STOPPED)
        eventually(lambda: httpx.get(url, timeout=60).status_code == 503)
        run.process.send_signal(signal.SIGCONT)
        eventually(lambda: httpx.get(url, timeout=60).status_code == 200)


def test_new_settings_are_taken_up_and_wrong_ones_are_not(site):
    site.configure(ANY_PORT, OFTEN)
    site.drop(FIRST, despatches("A"))
    with running(site, "run") as run:
        assert run.url
        eventually(lambda: run.logged("landed"))
        site.write("feeds/despatches.toml", feed().encode())
        eventually(lambda: rows(site) == ["A"])

        site.write("feeds/despatches.toml", feed("filenam = 1").encode())
        eventually(lambda: any("filenam is not a setting" in line["message"] for line in run.logged()))
        run.child("process").kill()  # its successor must have the old settings too
        site.drop(SECOND, despatches("B"))
        eventually(lambda: rows(site) == ["A", "B"])


def test_a_taken_port_and_a_second_supervisor_do_no_harm(site):
    site.configure(OFTEN, feed())
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = ("run", "--port", taken.getsockname()[1])
        with running(site, *command) as one, running(site, *command) as two:
            eventually(lambda: any("Cannot listen" in line["message"] for line in one.logged("fault")))
            for day in range(1, 21):
                site.drop(f"despatch_2026-09-{day:02}.csv", despatches(f"K{day:02}"))
            eventually(lambda: len(rows(site)) >= 20)
            assert one.stop() == two.stop() == 0
    assert rows(site) == [f"K{day:02}" for day in range(1, 21)]
    assert len(site.json("files")) == 20


def test_a_destination_that_comes_back_is_loaded(site, postgres_server):
    name = f"late_{os.urandom(4).hex()}"
    site.configure(f'destination = "{postgres_server.url}/{name}"', ANY_PORT, SELDOM, feed())
    site.drop(FIRST, despatches("A"))
    with running(site, "run") as run:
        eventually(lambda: run.logged("fault"))
        postgres_server.execute(f"create database {name}")
        assert eventually(lambda: run.logged("processed"))[0]["files"] == {"loaded": 1}


def test_a_deadline_brings_a_look_and_then_one_chaser(site, smtp):
    site.configure(ANY_PORT, SELDOM, smtp.settings(), just_missed())
    watch_from_before_the_deadline(site)
    with running(site, "run") as run:
        eventually(lambda: smtp.to("ops@haulier.example"))
        assert run.stop() == 0
    assert polls(site) == [True, True]
    assert len(smtp.to("ops@haulier.example")) == 1


def test_systemd_hears_that_it_is_ready_and_alive(site, tmp_path):
    site.configure(ANY_PORT)
    name = f"sample-{os.urandom(4).hex()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{name}")
        manager.settimeout(60)
        with running(site, "run", env={"NOTIFY_SOCKET": f"@{name}"}):
            assert [manager.recv(99), manager.recv(99)] == [b"READY=1", b"WATCHDOG=1"]


def test_wrong_settings_at_the_start_are_a_usage_error(site):
    assert "timezon is not a setting" in site.configure("timezon = 1").run("run", exit_code=2).stderr
