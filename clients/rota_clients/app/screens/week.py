"""Seven days of what is going to run, when and where."""

from datetime import date

import flet as ft

from rota_clients.app import theme
from rota_clients.app.parts import kit
from rota_clients.app.parts.live import bound, live
from rota_clients.app.session import App, Screen
from rota_engine.rules.zones import wall_clock
from rota_engine.views.week import Booking, Day, week

_AT_A_TIME = 8


def build(app: App) -> Screen:
    return _Week(app).screen()


class _Week:
    def __init__(self, app: App) -> None:
        self._app = app
        self._ahead = 0
        self._shown: dict[date, int] = {}

    def screen(self) -> Screen:
        app = self._app
        back = kit.icon_button(ft.Icons.CHEVRON_LEFT, "Previous week", app.on(self._turn, -1))
        forward = kit.icon_button(ft.Icons.CHEVRON_RIGHT, "Next week", app.on(self._turn, 1))
        days = live(lambda: (app.catalog.version, self._ahead, dict(self._shown)), self._draw)
        return Screen("Week", [days], [bound(back, disabled=lambda: not self._ahead), forward])

    def _turn(self, step: int) -> None:
        self._ahead = max(0, self._ahead + step)

    def _more(self, day: date) -> None:
        self._shown[day] = self._shown.get(day, _AT_A_TIME) + 3 * _AT_A_TIME

    def _draw(self, _: object) -> ft.Control:
        app = self._app
        days = week(app.catalog.matching(), app.device.zone, app.now(), self._ahead)
        first, last = days[0].day, days[-1].day
        span = kit.muted(f"{first.day} {first:%B} to {last.day} {last:%B} · {app.device.zone}", 14)
        if not any(day.bookings for day in days):
            detail = "A routine that has a schedule and a computer shows here."
            nothing = kit.empty(ft.Icons.CALENDAR_TODAY_OUTLINED, "Nothing is scheduled", detail)
            return kit.column(span, kit.card(nothing))
        if app.narrow:
            return kit.column(span, *map(self._day, days), gap=20)
        columns = (kit.group(self._day(day), expand=True) for day in days)
        return kit.column(span, kit.row(*columns, top=True), gap=20)

    def _day(self, day: Day) -> ft.Control:
        app, shown = self._app, self._shown.get(day.day, _AT_A_TIME)
        today = day.day == wall_clock(app.now(), app.device.zone).date()
        name, rest = "Today" if today else f"{day.day:%a} {day.day.day}", len(day.bookings) - shown
        line = ft.BorderSide(2, theme.ACCENT if today else theme.LINE)
        title = ft.Container(
            kit.heading(name, 14),
            padding=ft.Padding.only(bottom=6),
            border=ft.Border.only(bottom=line),
        )
        more = kit.button(f"{rest:,} more", app.on(self._more, day.day), kind="quiet")
        return kit.column(
            title,
            *map(self._booking, day.bookings[:shown]),
            more if rest > 0 else None,
            None if day.bookings else kit.muted("No runs"),
            gap=6,
        )

    def _booking(self, booking: Booking) -> ft.Control:
        app = self._app
        often = f" · {booking.slots}×" * (booking.slots > 1)
        at = f"{wall_clock(booking.first, app.device.zone):%H:%M}{often}"
        time = kit.text(at, 12.5, theme.STRONG, theme.ACCENT)
        name = kit.text(booking.name, 13, theme.MEDIUM, lines=1 if app.narrow else 2)
        where = kit.muted(booking.device, 12, lines=1)
        if app.narrow:
            time.width, name.expand = 78, True
        content = kit.row(time, name, where) if app.narrow else kit.column(time, name, where, gap=1)
        area = kit.pressable(content, app.link(f"/routines/{booking.routine}"), padding=10)
        card = kit.card(area, padding=0)
        card.border_radius = theme.RADIUS
        return card
