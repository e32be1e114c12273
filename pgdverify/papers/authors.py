"""The two papers, by the names that users give them."""

from typing import Literal

type Paper = Literal["online", "recurrent"]
AUTHORS: dict[Paper, str] = {"online": "Shao, Wu and Liu", "recurrent": "Ding and Wang"}
