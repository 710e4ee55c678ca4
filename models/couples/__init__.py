"""Pairing rules, their parts, and the market in which they are simulated."""

from .integration import Integration
from .market import Market
from .published import (
    RULES,
    AspirationThreshold,
    BanditSearch,
    GaleShapley,
    KalickHamilton,
    RandomPairing,
    ResourceAllocation,
    RuleLike,
    Rules,
    as_rule,
    named_rules,
)
from .rule import PairingRule, Rule
from .screens import DealBreakers, Encounters

__all__ = [
    "RULES",
    "AspirationThreshold",
    "BanditSearch",
    "DealBreakers",
    "Encounters",
    "GaleShapley",
    "Integration",
    "KalickHamilton",
    "Market",
    "PairingRule",
    "RandomPairing",
    "ResourceAllocation",
    "Rule",
    "RuleLike",
    "Rules",
    "as_rule",
    "named_rules",
]
