import plistlib
import shutil
import subprocess
import time

import pytest

from governance.bot_monitor import stand_by, watch_the_bot
from governance.errors import ConfigError
from governance.ledger import process_heartbeats
from governance.models import pause
from governance.patrol import memory_pressure, resources
from governance.stack import service
from governance.stack.process_monitor import ProcessMonitor
from tests.fakes.server import FakeServer
from tests.patrol.night import MINUTE, runs, script


class Gateway(FakeServer):
    status, delay, asked = 200, 0, 0

    def answer(self, path, headers, raw):
        self.asked += 1
        time.sleep(self.delay)
        return self.status, {}


@pytest.fixture
def gateway(world, monkeypatch):
    monkeypatch.setattr("governance.patrol.watchdog._SECOND_TRY_SECONDS", 0)
    server = Gateway()
    watched = {
        "url": server.url,
        "timeout": "0.5s",
        "agents": "scout",
        "restart_command": script(world.root / "restart", ""),
    }
    world.configure(supervision={"watchdog": {"gateways": {"claw": watched}}})
    yield server
    server.close()


@pytest.fixture
def ram(world, night, monkeypatch):
    world.configure(
        supervision={
            "resource_monitor": {"ram_bands": [70, 80], "disk_bands": [100, 100]}
        }
    )

    def reads(percent):
        monkeypatch.setattr(resources, "ram_percent", lambda: percent)
        night.run("resources")
        with night.ledger.read() as tx:
            return [text[:45] for text in night.messages()], pause.why_paused(tx)

    return reads


def test_ram_bands_warn_then_pause_model_work_with_hysteresis(night, ram):
    assert [ram(each) for each in (69, 71, 68, 72)] == [
        ([], None),
        (["I1 · ⚠️ 71% of the machine's memory (RAM) is "], None),
        ([], None),
        ([], None),
    ]
    assert ram(83) == (
        ["I2 · ⚠️ 83% of the machine's memory (RAM) is "],
        "memory is short",
    )
    assert night.detail("ram_critical").count("(process ") == 3
    assert [ram(each) for each in (79, 81, 76)] == [([], "memory is short")] * 3
    assert ram(74) == (["✅ Memory use is down to 74%. Model work goes "], None)
    assert ram(64) == ([], None) and night.symptoms() == []


def test_on_macos_the_kernels_pressure_decides(night, ram, monkeypatch):
    def at(level):
        monkeypatch.setattr(memory_pressure, "_SYSCTL", ("echo", level))
        return ram(84)

    monkeypatch.setattr(memory_pressure.psutil, "MACOS", True)
    assert at("1") == ([], None)
    assert at("2")[0][0].startswith("I1 · ⚠️ macOS reports high memory pressure.")
    assert at("4")[1] == "memory is short"
    assert at("1") == (["✅ Memory pressure has eased. Model work goes "], None)


def test_memory_coming_back_does_not_end_the_operators_own_pause(world, ram):
    ram(90)
    world.run("pause")
    assert ram(10)[1] == "by the terminal"


def test_short_memory_restarts_nothing_unless_configured_to(world, night, gateway, ram):
    ram(90)
    assert runs(world.root / "restart") == []
    world.configure(
        supervision={"resource_monitor": {"ram_bands": [70, 80], "restart": "claw"}}
    )
    ram(90), ram(90)
    assert (
        len(runs(world.root / "restart")) == 1
        and ("fleet", "ram_critical") in night.symptoms()
    )


def test_the_real_machine_is_measured(world, night):
    world.configure(
        supervision={
            "resource_monitor": {"ram_bands": ["0%", "100%"], "disk_bands": "0, 0"}
        }
    )
    assert 0 < night.run("resources")["ram_percent"] < 100
    assert night.symptoms() == [("fleet", "disk_full"), ("fleet", "ram_high")]


def test_the_watchdog_alerts_then_restarts_then_escalates(world, night, gateway):
    def probe():
        night.now += 120
        night.run("watchdog"), night.run("watch")
        return night.messages(), len(runs(world.root / "restart"))

    assert probe() == ([], 0)
    night.say("operator", "Go on.")
    gateway.status = 503
    (alert,), restarts = probe()
    assert (
        "Gateway claw is down: it answers 503. That takes out scout." in alert
        and restarts == 0
    )
    assert probe() == ([], 1)
    later = [probe() for _ in range(20)]
    (escalation,) = [text for texts, _ in later for text in texts]
    assert (
        "given up after 3 attempts to restart claw" in escalation and later[-1][1] == 3
    )
    assert ("scout", "stall") not in night.symptoms()

    gateway.status = 200
    assert probe() == (["✅ Gateway claw answers again."], 3) and night.symptoms() == []
    night.passes(11 * MINUTE)
    assert night.symptoms() == [("scout", "stall")], (
        "the gateway is back, and this turn is not"
    )


def test_slow_is_failing_and_a_restart_is_reported_once_it_answers(
    world, night, gateway
):
    gateway.delay = 0.7
    night.run("watchdog")
    assert "takes over 0.5 s" in night.messages()[0]
    night.run("watchdog")
    assert night.messages() == []
    gateway.delay = 0
    night.run("watch")
    assert night.messages() == ["✅ Gateway claw was restarted, and answers."]


def test_the_dead_mans_ping_is_withheld_while_a_part_is_down(world, night, monkeypatch):
    world.set(deadman_url=(server := Gateway()).url + "/ping/a-private-id")
    assert (
        night.run("watchdog")["ping"].startswith("withheld: redis")
        and server.asked == 0
    )
    monkeypatch.setattr("governance.stack.health.with_api", lambda *_: {"redis": "up"})
    assert night.run("watchdog")["ping"] == "sent" and server.asked == 1
    server.close()
    night.run("watchdog")
    assert (
        night.symptoms() == [("fleet", "ping_failing")]
        and b"a-private-id" not in world.stored_bytes()
    )


JOB_PARTS = ("scheduler", "worker-local", "worker-model")


def test_a_worker_notices_a_dead_bot_and_says_so_without_it(world, night, telegram):
    process_monitor = ProcessMonitor(is_bot=False, uptime=lambda: night.now)

    def look(seconds, beat=False):
        night.now += seconds
        with night.ledger.write() as tx:
            for part in (*JOB_PARTS, *["bot"] * beat):
                process_heartbeats.beat(tx, part)
        watch_the_bot(process_monitor, night.open())
        return [each["text"].splitlines()[0] for each in telegram.messages]

    assert look(0, beat=True) == look(61) == look(25) == []
    assert (
        look(5)
        == look(60)
        == ["I1 · ⚠️ Countersign's bot is down. Your messages wait until it is back."]
    )
    look(5, beat=True)
    assert night.messages()[-1] == "✅ Every part of Countersign is up again."


def test_the_api_speaks_up_only_when_the_workers_are_down_with_the_bot(
    world, night, telegram
):
    monitor = ProcessMonitor(is_bot=False, uptime=lambda: night.now)

    def look(seconds, *alive):
        night.now += seconds
        with night.ledger.write() as tx:
            for part in alive:
                process_heartbeats.beat(tx, part)
        stand_by(monitor, night.open())
        return [each["text"].splitlines()[0] for each in telegram.messages]

    assert look(0, "bot", *JOB_PARTS) == look(61, "bot") == look(61, "bot") == []
    assert not night.symptoms(), "the bot reports the workers"
    assert look(0, *JOB_PARTS) == look(61, *JOB_PARTS) == look(30, *JOB_PARTS) == []
    assert night.symptoms() == [("fleet", "bot_down")], "which a worker sends"
    look(0, "bot", *JOB_PARTS)

    assert look(61) == look(25) == []
    [alert] = look(5)
    assert "bot are down" in alert and "worker-local" in alert
    assert look(60) == look(5, "bot") == [alert]
    assert night.symptoms() == [("fleet", "bot_down")]
    look(5, "bot", *JOB_PARTS)
    assert not night.symptoms()


def test_service_install_writes_a_unit_that_revives_the_stack(world, monkeypatch):
    monkeypatch.setenv("COUNTERSIGN_ANTHROPIC_API_KEY", "sk-ant-api03-private")
    result = world.attempt("service", "install")
    unit = service.unit_for(world.home)
    assert (
        str(unit.path) in result.out
        and "will not see COUNTERSIGN_ANTHROPIC_API_KEY" in result.err
    )
    assert (
        str(world.home.root).encode() in unit.path.read_bytes()
        and b"private" not in unit.path.read_bytes()
    )
    linux, mac = (
        service.unit_for(world.home, "linux"),
        plistlib.loads(service.unit_for(world.home, "darwin").content),
    )
    assert (
        b"Restart=on-failure" in linux.content
        and mac["KeepAlive"]
        and mac["ProgramArguments"][-1] == "up"
    )
    if shutil.which("systemd-analyze") and unit == linux:
        subprocess.run(["systemd-analyze", "verify", unit.path], check=True)
    world.run("service", "uninstall")
    assert not unit.path.exists()


@pytest.mark.parametrize(
    ("section", "complaint"),
    [
        ({"stall_after": "soon"}, "supervision.stall_after: 'soon' is not a span"),
        ({"stall_after": "0s"}, "is not a span"),
        ({"resource_monitor": {"ram_bands": [80, 70]}}, "lower percentage first"),
        ({"resource_monitor": {"ram_bands": [0.7, 0.8]}}, "not fractions"),
        ({"resource_monitor": {"restart": "claw"}}, "claw is not a gateway"),
        (
            {
                "watchdog": {
                    "gateways": {"g": {"url": "http://127.0.0.1:1", "agents": "scot"}}
                }
            },
            "Did you mean scout",
        ),
        (
            {
                "watchdog": {
                    "gateways": {
                        "g": {"url": "http://127.0.0.1:1", "restart_command": "a b"}
                    }
                }
            },
            "should be a list",
        ),
    ],
)
def test_a_wrong_setting_is_named(world, section, complaint):
    world.configure(supervision=section)
    with pytest.raises(ConfigError, match=complaint):
        world.open()


@pytest.mark.parametrize(
    ("written", "seconds"),
    [("10m", 600), ("10 Minutes", 600), ("1h30m", 5400), (45, 45)],
)
def test_spans_read_as_people_write_them(world, written, seconds):
    world.configure(supervision={"Stall After": written})
    assert world.open().fleet.supervision.stall_after == seconds
