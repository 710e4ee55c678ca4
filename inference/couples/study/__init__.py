"""Studies by simulation: comparing rules, planning a study, and the paper's proof of concept."""

from ....models.couples.market import Market
from .comparison import compare_rules, plan_study
from .proof import proof_of_concept
from .results import ProofOfConcept, RuleComparison, RuleInMarket, quantities
from .simulate import simulate_couples, simulate_survey

SAVED = (Market, ProofOfConcept, RuleComparison, RuleInMarket)

__all__ = [
    "SAVED",
    "compare_rules",
    "plan_study",
    "proof_of_concept",
    "quantities",
    "simulate_couples",
    "simulate_survey",
]
