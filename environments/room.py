"""The Playroom's physics."""

import random
from collections.abc import Mapping

TOYS = ("switch", "blue", "red", "ball", "bell", "monkey")
EFFECTORS = ("eye", "hand", "marker")
SIGHTS = ("nothing", *TOYS, "button")  # in the dark, both buttons look alike
STANDARD_LAYOUT = ((2, 2), (3, 0), (3, 3), (1, 0), (1, 3), (1, 1), (0, 2), (0, 3), (2, 3))

EYE, HAND, MARKER = range(3)
_HEADINGS = ((-1, 0), (1, 0), (0, 1), (0, -1))
_JUMPS = ((EYE, HAND), (EYE, MARKER), (HAND, EYE), (HAND, MARKER), (MARKER, EYE), (MARKER, HAND))
LOOK_AROUND = len(_HEADINGS)
_FIRST_JUMP = LOOK_AROUND + 1
USE = _FIRST_JUMP + len(_JUMPS)
PUSH = USE + 1
ACTIONS = PUSH + 1
ACTION_NAMES = (
    *("north", "south", "east", "west", "look around"),
    *(f"{EFFECTORS[mover]} to {EFFECTORS[target]}" for mover, target in _JUMPS),
    *("use", "push"),
)

_BUTTONS = ("blue", "red")
_SIGHT = {name: code for code, name in enumerate(SIGHTS)}
_SIGHT_IN_THE_DARK = _SIGHT | dict.fromkeys(_BUTTONS, _SIGHT["button"])


class Room:
    def __init__(
        self,
        layout: Mapping[str, int],
        size: int,
        rng: random.Random,
        movable_buttons: bool,
        buttons_in_dark: bool,
    ) -> None:
        self.toys = {cell: name for name, cell in layout.items() if name in TOYS}
        self.places = [layout[effector] for effector in EFFECTORS]
        self.light = self.music = self.bell = self.monkey = 0
        self._size, self._rng = size, rng
        self._movable_buttons, self._buttons_in_dark = movable_buttons, buttons_in_dark

    def sight(self, cell: int) -> int:
        return (_SIGHT if self.light else _SIGHT_IN_THE_DARK)[self.toys.get(cell, "nothing")]

    def act(self, action: int) -> tuple[str, ...]:
        """Take an action, and return the events that it caused."""
        places, was_ringing = self.places, self.bell
        self.bell = self.monkey = 0
        if action < LOOK_AROUND:
            places[EYE] = self._neighbour(places[EYE], action)
        elif action == LOOK_AROUND:
            places[EYE] = self._rng.choice(list(self.toys))
        elif action < USE:
            mover, target = _JUMPS[action - _FIRST_JUMP]
            places[mover] = places[target]
        elif action == PUSH:
            if cells := self._push_targets():
                self.toys[self._rng.choice(cells)] = self.toys.pop(places[HAND])
        elif self._can_use():
            events = self._use(self.toys[places[HAND]])
            # An event is a change, and a bell struck again while it rings just goes on ringing.
            return () if was_ringing and self.bell else events
        return ()

    def mask(self) -> list[bool]:
        """Which actions could change anything."""
        eye, places = self.places[EYE], self.places
        steps = [self._neighbour(eye, heading) != eye for heading in range(LOOK_AROUND)]
        jumps = [places[mover] != places[target] for mover, target in _JUMPS]
        return [*steps, True, *jumps, self._can_use(), bool(self._push_targets())]

    def _held(self) -> str | None:
        return self.toys.get(self.places[HAND]) if self.places[EYE] == self.places[HAND] else None

    def _buttons_work(self) -> bool:
        return bool(self.light) or self._buttons_in_dark

    def _can_use(self) -> bool:
        toy = self._held()
        if toy in _BUTTONS:
            return self._buttons_work() and self.music != (toy == "blue")
        if toy == "ball":
            return self.toys.get(self.places[MARKER]) in (None, "bell")
        return toy == "switch"

    def _use(self, toy: str) -> tuple[str, ...]:
        if toy == "switch":
            self.light = 1 - self.light
            return ("light_on" if self.light else "light_off",)
        if toy in _BUTTONS:
            self.music = 1 - self.music
            return ("music_on" if self.music else "music_off",)
        if self.places[MARKER] not in self.toys:
            self.toys[self.places[MARKER]] = self.toys.pop(self.places[HAND])
            return ()
        self.bell, self.monkey = 1, int(self.music and not self.light)
        return ("bell", "monkey") if self.monkey else ("bell",)

    def _push_targets(self) -> list[int]:
        if not (self._movable_buttons and self._held() in _BUTTONS and self._buttons_work()):
            return []
        around = (self._neighbour(self.places[HAND], heading) for heading in range(LOOK_AROUND))
        return [cell for cell in around if cell not in self.toys]

    def _neighbour(self, cell: int, heading: int) -> int:
        down, right = _HEADINGS[heading]
        row, column = cell // self._size + down, cell % self._size + right
        return (
            row * self._size + column
            if 0 <= row < self._size and 0 <= column < self._size
            else cell
        )
