"""A Go player's clock, with Canadian overtime, and how much of it to spend on a move."""

from dataclasses import dataclass

_LAG_SECONDS = 0.2  # for the search to stop and the reply to arrive
_USUAL_LAG_SECONDS = 0.04  # what every later move will cost too, however short its search
_SHARE_USED = 0.9
_FEWEST_MOVES_AHEAD = 20


@dataclass(frozen=True)
class TimeControl:
    """After the main time, each period is for so many stones."""

    main: float
    period: float = 0
    stones: int = 0

    @property
    def is_unlimited(self) -> bool:
        """GTP writes that as a period for no stones. Some controllers send all zeros."""
        return self.stones == 0 if self.period else self.main == 0


class Clock:
    """One player's time. `charge` runs it down, and `set` corrects it."""

    def __init__(self, control: TimeControl) -> None:
        self._control = control
        self.set(control.main, 0)

    def set(self, seconds: float, stones: int) -> None:
        """`stones` are those still due in this period, or 0 during the main time."""
        self._seconds, self._stones = max(seconds, 0), stones
        if seconds <= 0 and not stones and self._control.period:
            self._seconds, self._stones = self._control.period + seconds, self._control.stones

    @property
    def left(self) -> tuple[float, int]:
        """The seconds and the stones, as `set` takes them."""
        return self._seconds, self._stones

    def allowance(self, empty_points: int) -> float:
        if self._stones:
            share, most = self._seconds / self._stones, self._seconds
        else:
            overtime = self._control.period / max(self._control.stones, 1)
            share = self._seconds / max(empty_points / 2, _FEWEST_MOVES_AHEAD) + overtime
            most = self._seconds + overtime
        return max(min(_SHARE_USED * share - _USUAL_LAG_SECONDS, most - _LAG_SECONDS), 0)

    def charge(self, seconds: float) -> None:
        """Count a move that took this long."""
        self.set(self._seconds - seconds, self._stones)
        if self._stones == 1:
            self.set(self._control.period, self._control.stones)
        elif self._stones:
            self._stones -= 1
