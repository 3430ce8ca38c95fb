"""No command and no call of the client escapes the script that times everything."""

from tests.perf import doors


def test_each_is_timed_or_is_said_not_to_be():
    named = [*doors.commands(), *doors.calls(), *doors.ELSEWHERE]
    assert sorted(named) == sorted([*doors.every_command(), *doors.every_call()])
