"""The palette, the type scale, and how Material's controls are dressed in them."""

from typing import Final

import flet as ft

from rota_clients.app.fonts import CODE, FALLBACK, TEXT

# Screens name these roles and never a colour, so that light and dark need no code of their own.
ACCENT: Final = ft.Colors.PRIMARY
ACCENT_WASH: Final = ft.Colors.PRIMARY_CONTAINER
BUSY: Final = ft.Colors.SECONDARY
WARNING: Final = ft.Colors.TERTIARY
WARNING_WASH: Final = ft.Colors.TERTIARY_CONTAINER
DANGER: Final = ft.Colors.ERROR
DANGER_WASH: Final = ft.Colors.ERROR_CONTAINER
INK: Final = ft.Colors.ON_SURFACE
MUTED: Final = ft.Colors.ON_SURFACE_VARIANT
EDGE: Final = ft.Colors.OUTLINE
LINE: Final = ft.Colors.OUTLINE_VARIANT
PAPER: Final = ft.Colors.SURFACE_CONTAINER_LOWEST
WELL: Final = ft.Colors.SURFACE_CONTAINER

SMALL, BODY, LARGE, TITLE = 12.5, 14, 16, 24
RADIUS: Final = 8
MEDIUM, STRONG = ft.FontWeight.W_500, ft.FontWeight.W_600

# Each role in light, then in dark.
_PALETTE: Final = {
    "primary": ("#0f6b62", "#62cdbd"),
    "on_primary": ("#ffffff", "#04312c"),
    "primary_container": ("#dfeeea", "#193633"),
    "on_primary_container": ("#0a4a44", "#b5ece3"),
    "secondary": ("#2a5fb4", "#8fb6f5"),
    "secondary_container": ("#dfeeea", "#193633"),
    "on_secondary_container": ("#0a4a44", "#b5ece3"),
    "tertiary": ("#8f5a00", "#e8b45c"),
    "tertiary_container": ("#fbf1dc", "#332914"),
    "error": ("#b3312a", "#f2938b"),
    "on_error": ("#ffffff", "#44100c"),
    "error_container": ("#fbe9e6", "#3a1e1c"),
    "surface": ("#f7f7f5", "#121416"),
    "on_surface": ("#1b1f21", "#e7e9ea"),
    "on_surface_variant": ("#5b6367", "#9ea7ab"),
    "outline": ("#8b9295", "#6a7377"),
    "outline_variant": ("#e2e3df", "#2b3033"),
    "surface_container_lowest": ("#ffffff", "#1a1d20"),
    "surface_container_low": ("#ffffff", "#1a1d20"),
    "surface_container": ("#f0f0ed", "#23272a"),
    "surface_container_high": ("#ffffff", "#202427"),
    "surface_container_highest": ("#e7e8e4", "#2b3033"),
    "inverse_surface": ("#23272a", "#e7e9ea"),
    "on_inverse_surface": ("#f7f7f5", "#1b1f21"),
    "inverse_primary": ("#62cdbd", "#0f6b62"),
}


def style(
    size: float = BODY,
    weight: ft.FontWeight | None = None,
    color: str | None = None,
    *,
    code: bool = False,
    height: float = 1.45,
) -> ft.TextStyle:
    return ft.TextStyle(
        size=size,
        weight=weight,
        color=color,
        height=height,
        letter_spacing=-0.4 if size >= TITLE else 0,
        font_family=CODE if code else TEXT,
        font_family_fallback=list(FALLBACK),
    )


def rounded(radius: float = RADIUS) -> ft.RoundedRectangleBorder:
    return ft.RoundedRectangleBorder(radius=radius)


def build(*, dark: bool) -> ft.Theme:
    colours = {role: pair[dark] for role, pair in _PALETTE.items()}
    ink, still = colours["on_surface"], ft.PageTransitionTheme.NONE
    edge = ft.BorderSide(1, colours["surface_container_highest"])
    return ft.Theme(
        font_family=TEXT,
        color_scheme=ft.ColorScheme(**colours, surface_tint="#00000000"),
        scaffold_bgcolor=colours["surface"],
        focus_color=ft.Colors.with_opacity(0.22, colours["primary"]),
        hover_color=ft.Colors.with_opacity(0.04, ink),
        visual_density=ft.VisualDensity.STANDARD,
        text_theme=ft.TextTheme(
            body_large=style(color=ink),
            body_medium=style(color=ink),
            body_small=style(SMALL, color=ink),
            label_large=style(BODY, MEDIUM, ink),
            label_medium=style(12, MEDIUM, ink),
            label_small=style(11, STRONG, ink),
            title_medium=style(color=ink),
            headline_small=style(18, STRONG, ink),
        ),
        divider_theme=ft.DividerTheme(color=colours["outline_variant"], space=1, thickness=1),
        snackbar_theme=ft.SnackBarTheme(shape=rounded(10), elevation=0),
        dialog_theme=ft.DialogTheme(shape=rounded(16)),
        popup_menu_theme=ft.PopupMenuTheme(
            shape=ft.RoundedRectangleBorder(radius=12, side=edge),
            shadow_color=ft.Colors.with_opacity(0.4, ft.Colors.BLACK),
            elevation=6,
            color=colours["surface_container_high"],
            menu_position=ft.PopupMenuPosition.UNDER,
        ),
        page_transitions=ft.PageTransitionsTheme(still, still, still, still, still),
    )
