"""Refusals and doubts as a page shows them: settings by their plain names, and remedies as buttons."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from difkit.app.columns import Row
from difkit.app.controls import Control, Controls
from difkit.app.steps import keeper
from difkit.app.workspace import Workspace
from difkit.cautions import GO_ON
from difkit.errors import Remedy, named_options, respelled
from difkit.settings.describing import label

# Stands in a remedy for the items that only the user can name.
_TO_BE_NAMED = ["ITEMS"]


@dataclass(frozen=True)
class Button:
    text: str
    # What it sends.
    settings: str
    is_last_resort: bool


@dataclass(frozen=True)
class Message:
    text: str
    buttons: list[Button]
    # The settings that it speaks of, to be changed on the spot.
    controls: list[Control]
    # The columns that it is about.
    rows: Sequence[Row] = ()
    stops: bool = True


def plain(workspace: Workspace, text: str) -> str:
    """Return a message of the library's without options, and without the folders of the uploads."""
    return respelled(workspace.without_folders(text), lambda name: f"“{label(name)}”")


def message(workspace: Workspace, controls: Controls, text: str, remedies: Sequence[Remedy]) -> Message:
    ready = [remedy for remedy in remedies if _TO_BE_NAMED not in remedy.settings.values()]
    named = [name for remedy in remedies if remedy not in ready for name in remedy.settings]
    named += named_options(text)
    buttons = [Button(plain(workspace, r.label), json.dumps(r.settings), r == GO_ON) for r in ready]
    offered = [controls.named(name) for name in dict.fromkeys(named) if keeper(name, controls.page)]
    return Message(plain(workspace, text), buttons, offered)
