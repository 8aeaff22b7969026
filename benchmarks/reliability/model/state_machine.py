"""The operations of the delivery model, which Hypothesis applies in any order."""

import sys
from collections import Counter
from typing import ClassVar, Literal, NamedTuple

import hypothesis
from hypothesis import strategies
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from transom.benchmarks.reliability.model.device import DirectorySnapshot, SimulatedDevice
from transom.benchmarks.reliability.model.system import DeliverySystem
from transom.common.units import DAY_S

OPERATIONS_PER_SEQUENCE = 16
MAX_DEVICE_COUNT = 3


class Pause(NamedTuple):
    """What happens between an operation and the next."""

    arrival_board: int | None
    """The board under which a person starts to walk, if any."""
    step_count: int
    """About six steps make a tick, so the next operation can come between any two task switches."""


NO_PAUSE = Pause(None, 0)
BOARDS = strategies.integers(0, MAX_DEVICE_COUNT - 1)
DEVICE_NAMES = strategies.sampled_from(["front", "side", "back"])
PAUSES = strategies.builds(Pause, strategies.none() | BOARDS, strategies.integers(0, 60))
CLOCK_ERRORS_S = strategies.sampled_from([0, 3.3, -40, 10 * DAY_S, -10 * DAY_S, -1.7e9])


class DeliveryMachine(RuleBasedStateMachine):
    """Each sequence starts with one device, and ends with recovery and the checks of `oracle`.

    Attributes:
        statistics: Sums over all sequences of this process.
    """

    statistics: ClassVar[Counter[str]] = Counter()

    def __init__(self) -> None:
        super().__init__()
        self._system = DeliverySystem()
        self._system.add_device("front", {})
        self._backups: dict[SimulatedDevice, DirectorySnapshot] = {}

    @rule(board=BOARDS, person_count=strategies.integers(1, 3), pause=PAUSES)
    def count(self, board: int, person_count: int, pause: Pause) -> None:
        for _ in range(person_count):
            self._system.add_person(self._get_device(board))
        self._finish_operation(pause)

    @rule(board=BOARDS, method=strategies.sampled_from(["stop", "kill", "power cut"]), pause=PAUSES)
    def restart_device(self, board: int, method: Literal["stop", "kill", "power cut"], pause: Pause) -> None:
        device = self._get_device(board)
        if method == "stop":
            self._system.stop_device(device)
        device.kill()
        if method == "power cut":
            device.reboot()
        device.start()
        self._finish_operation(pause)

    @rule(board=BOARDS)
    def back_up_device(self, board: int) -> None:
        device = self._get_device(board)
        self._backups[device] = device.read_state()
        self._finish_operation(NO_PAUSE)

    @rule(board=BOARDS, has_reboot=strategies.booleans(), pause=PAUSES)
    def restore_device(self, board: int, has_reboot: bool, pause: Pause) -> None:
        """Without a backup, the device starts with an empty state directory."""
        device = self._get_device(board)
        device.kill()
        self._allow_loss_of_stored_crossings(device)
        device.restore_state(self._backups.get(device, {}))
        if has_reboot:
            device.reboot()
        device.start()
        self._finish_operation(pause)

    @precondition(lambda self: len(self._system.devices) < MAX_DEVICE_COUNT)
    @rule(board=BOARDS, name=DEVICE_NAMES, pause=PAUSES)
    def clone_device(self, board: int, name: str, pause: Pause) -> None:
        """The clone runs on another board beside the original, under the same name or another."""
        self._system.add_device(name, self._get_device(board).read_state())
        self._finish_operation(pause)

    @rule(board=BOARDS, name=DEVICE_NAMES, pause=PAUSES)
    def rename_device(self, board: int, name: str, pause: Pause) -> None:
        device = self._get_device(board)
        self._system.stop_device(device)
        device.name = name
        device.start()
        self._finish_operation(pause)

    @rule(board=BOARDS, pause=PAUSES)
    def reload_device(self, board: int, pause: Pause) -> None:
        self._get_device(board).reload()
        self._finish_operation(pause)

    @rule(board=BOARDS, state=strategies.sampled_from(["full", "sync fails", "healthy"]), pause=PAUSES)
    def set_disk(self, board: int, state: Literal["full", "sync fails", "healthy"], pause: Pause) -> None:
        """A commit whose sync fails is reported as failed, although it is on the disk."""
        device = self._get_device(board)
        device.is_disk_full = state == "full"
        device.disk.is_sync_failing = state == "sync fails"
        self._finish_operation(pause)

    @rule(board=BOARDS, pause=PAUSES)
    def overflow_outbox(self, board: int, pause: Pause) -> None:
        """Eviction may discard any crossing so far. Those that stay in a store are still required."""
        self._get_device(board).overflow_outbox()
        for person in self._system.people:
            person.is_loss_allowed = True
        self._finish_operation(pause)

    @rule(board=BOARDS, error_s=CLOCK_ERRORS_S, claims_synchronized=strategies.booleans(), pause=PAUSES)
    def step_clock(self, board: int, error_s: float, claims_synchronized: bool, pause: Pause) -> None:
        clock = self._get_device(board).clock
        clock.error_s = error_s
        clock.claims_synchronized = claims_synchronized
        if error_s and claims_synchronized:
            self._system.are_clocks_honest = False
        self._finish_operation(pause)

    @rule(stays_down=strategies.booleans(), pause=PAUSES)
    def lose_broker_state(self, stays_down: bool, pause: Pause) -> None:
        self._system.broker.stop()
        self._system.broker.is_running = not stays_down
        self._finish_operation(pause)

    @rule(stays_down=strategies.booleans(), pause=PAUSES)
    def kill_collector(self, stays_down: bool, pause: Pause) -> None:
        self._system.collector.kill()
        if not stays_down:
            self._system.collector.start()
        self._finish_operation(pause)

    @rule()
    def back_up_collector(self) -> None:
        self._system.collector.database.back_up()
        self._finish_operation(NO_PAUSE)

    @rule(pause=PAUSES)
    def restore_collector(self, pause: Pause) -> None:
        """The collector keeps running, unless it is down."""
        self._system.collector.database.restore()
        self._finish_operation(pause)

    def teardown(self) -> None:
        try:
            # After an exception in an operation, the system is in no state to recover.
            if sys.exc_info()[0] is None:
                self._recover_and_check()
        finally:
            self._system.close()

    def _recover_and_check(self) -> None:
        violations = self._system.recover()
        if violations:
            raise AssertionError("\n".join(violations))
        emitted_count = sum(len(person.emissions) for person in self._system.people)
        self.statistics["sequences"] += 1
        self.statistics["crossings"] += emitted_count
        collected_count = len(self._system.list_collected_people())
        self.statistics["crossings destroyed in every store"] += emitted_count - collected_count

    def _get_device(self, board: int) -> SimulatedDevice:
        return self._system.devices[board % len(self._system.devices)]

    def _allow_loss_of_stored_crossings(self, device: SimulatedDevice) -> None:
        for person in self._system.list_stored_people(device):
            person.is_loss_allowed = True

    def _finish_operation(self, pause: Pause) -> None:
        self.statistics["operations"] += 1
        if pause.arrival_board is not None:
            self._system.add_person(self._get_device(pause.arrival_board))
        self._system.run_steps(pause.step_count)


def run_sequences(sequence_count: int, seed: int, *, should_shrink: bool = False) -> Counter[str]:
    """Run `sequence_count` random sequences of operations, and return their statistics.

    Raises:
        AssertionError: The views are wrong after a sequence. The exception's notes list its operations.
    """
    phases = (
        [hypothesis.Phase.generate, hypothesis.Phase.shrink] if should_shrink else [hypothesis.Phase.generate]
    )
    settings = hypothesis.settings(
        max_examples=sequence_count,
        stateful_step_count=OPERATIONS_PER_SEQUENCE,
        phases=phases,
        database=None,
        derandomize=False,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    DeliveryMachine.statistics.clear()
    run_state_machine_as_test(hypothesis.seed(seed)(DeliveryMachine), settings=settings)
    return DeliveryMachine.statistics.copy()
