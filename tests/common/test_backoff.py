from transom.common.backoff import ExponentialBackoff


def test_delay_doubles_up_to_max_delay():
    backoff = ExponentialBackoff(0.5, 3)
    assert [backoff.next_delay_s() for _ in range(5)] == [0.5, 1, 2, 3, 3]


def test_reset_restores_initial_delay():
    backoff = ExponentialBackoff(0.5, 3)
    backoff.next_delay_s()
    backoff.reset()
    assert backoff.next_delay_s() == 0.5
