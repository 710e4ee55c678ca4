"""Learning from simulated studies which rule made them, and with what parameters.

The pools are dealt into folds, and each fold is predicted by models that were trained on the
others. So every simulation is held out once. A real study gets the mean of all the folds' models.
Each model is a linear one beside a small neural network: the first is at its best with few
simulations, and the second finds what no straight line can.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from ...parallel import run_tasks
from .neighbours import normal_scores
from .simulations import Simulations

FOLDS = 5
# The learning rate and the epochs of each stage of training.
STAGES = ((2e-3, 12), (3e-4, 4))
FURTHEST_SDS = 6
CALIBRATION_BINS = 10


@dataclass(frozen=True, eq=False)
class Member:
    """The models of one fold. They take standardised summaries."""

    classifiers: Sequence[Any]
    regressions: Sequence[Sequence[Any]]

    def evidence(self, studies: np.ndarray) -> np.ndarray:
        """[study, rule, classifier] log probabilities, before calibration."""
        if not self.classifiers:
            return np.zeros((len(studies), 1, 2))
        found = [model.predict_proba(studies) for model in self.classifiers]
        return np.log(np.stack(found, axis=-1).astype(float) + 1e-12)

    def estimates(self, studies: np.ndarray, rule: int) -> np.ndarray:
        """[study, parameter] normal scores, given the rule."""
        parts = [
            model.predict(studies).reshape(len(studies), -1) for model in self.regressions[rule]
        ]
        return np.sum(parts, axis=0) if parts else np.empty((len(studies), 0))


@dataclass(frozen=True, eq=False)
class Networks:
    """What was learnt from a table of simulations.

    Attributes:
        members: The models of each fold.
        scaling: The mean and SD of each summary.
        weights: The weight of each classifier's evidence, which calibrates the probabilities.
        held_out: [true rule, study, rule] The probabilities of the simulated studies.
        held_out_estimates: For each rule, the estimates of its own studies.
    """

    members: Sequence[Member]
    scaling: tuple[np.ndarray, np.ndarray]
    weights: np.ndarray
    held_out: np.ndarray
    held_out_estimates: Sequence[np.ndarray]

    def probabilities(self, summaries: np.ndarray) -> np.ndarray:
        """[member, study, rule] for new studies."""
        studies = _standard(summaries, self.scaling)
        return softmax([m.evidence(studies) @ self.weights for m in self.members], axis=-1)

    def estimates(self, summaries: np.ndarray, rule: int) -> np.ndarray:
        """[study, parameter] normal scores for new studies, given the rule."""
        studies = _standard(summaries, self.scaling)
        return np.mean([member.estimates(studies, rule) for member in self.members], axis=0)


def train(table: Simulations, size: int = 0, *, parameters: bool = True) -> Networks:
    """Learn from the studies of one sample size; with `parameters`, to estimate those too."""
    summaries, folds = table.summaries[size], table.pools % FOLDS
    scaling = summaries.mean(axis=(0, 1), dtype=float), summaries.std(axis=(0, 1), dtype=float)
    studies, rules = _standard(summaries, scaling), len(summaries)
    targets = [normal_scores(table.parameters(rule)) for rule in range(rules)]
    targets = [scores if parameters else scores[:, :0] for scores in targets]
    task = partial(_train_fold, studies, targets, folds, int(table.run.rng(3).integers(2**31)))
    found = run_tasks(task, range(FOLDS), table.run, "Learning from the simulations")
    evidence, estimates = np.empty((rules, len(folds), rules, 2)), [t.copy() for t in targets]
    for fold, (_, of_rules, of_parameters) in enumerate(found):
        for rule in range(rules):
            evidence[rule, folds == fold] = of_rules[rule]
            estimates[rule][folds == fold] = of_parameters[rule]
    weights = _calibrated(evidence)
    held_out = softmax((evidence * weights).sum(axis=-1), axis=-1)
    return Networks([member for member, *_ in found], scaling, weights, held_out, estimates)


def confusion(probabilities: np.ndarray) -> np.ndarray:
    """From [true rule, study, rule], how often each rule is the most probable."""
    return (probabilities.argmax(axis=2)[..., None] == np.arange(len(probabilities))).mean(axis=1)


def calibration_error(probabilities: np.ndarray) -> float:
    """The mean gap between the top probability and how often it is right, in bins of equal width."""
    top = probabilities.max(axis=2)
    is_right = probabilities.argmax(axis=2) == np.arange(len(probabilities))[:, None]
    bins = (top * CALIBRATION_BINS).astype(int).clip(0, CALIBRATION_BINS - 1)
    return float(abs(np.bincount(bins.ravel(), (is_right - top).ravel())).sum() / top.size)


def _standard(summaries: np.ndarray, scaling: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    scores = (summaries - scaling[0]) / (scaling[1] + 1e-6)
    return scores.clip(-FURTHEST_SDS, FURTHEST_SDS).astype(np.float32)


def _train_fold(
    studies: np.ndarray, targets: list[np.ndarray], folds: np.ndarray, seed: int, fold: int
) -> tuple[Member, list[np.ndarray], list[np.ndarray]]:
    """A fold's models, with their evidence and estimates for each rule's held-out studies."""
    from sklearn.linear_model import LogisticRegression, RidgeCV
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from threadpoolctl import threadpool_limits

    known, unseen = studies[:, folds != fold], studies[:, folds == fold]
    inputs, labels = np.vstack(list(known)), np.arange(len(known)).repeat(known.shape[1])
    options: Any = {"warm_start": True, "n_iter_no_change": 999, "random_state": seed + fold}
    classifiers, regressions = [], []
    # Again here, since the import may have brought a thread pool of its own.
    with threadpool_limits(1), warnings.catch_warnings():
        # Training stops early on purpose, and held-out studies show how well it went.
        warnings.filterwarnings("ignore", module="sklearn")
        warnings.filterwarnings("error", "Training interrupted")
        if len(known) > 1:
            linear = LogisticRegression(C=0.3, max_iter=200).fit(inputs, labels)
            network = MLPClassifier((128, 64), alpha=0.2, batch_size=256, **options)
            classifiers = [linear, _trained(network, inputs, labels)]
        for own, scores in zip(known, targets, strict=True):
            wanted, models = scores[folds != fold].astype(np.float32), []
            if wanted.size:
                ridge = RidgeCV(np.logspace(0, 5, 6), alpha_per_target=True).fit(own, wanted)
                rest = wanted - ridge.predict(own).reshape(wanted.shape)
                network = MLPRegressor(
                    hidden_layer_sizes=(64, 32), alpha=1, batch_size=64, **options
                )
                models = [ridge, _trained(network, own, rest.squeeze().astype(np.float32))]
            regressions.append(models)
        member = Member(classifiers, regressions)
        estimates = [member.estimates(own, rule) for rule, own in enumerate(unseen)]
        return member, [member.evidence(own) for own in unseen], estimates


def _trained(network: Any, inputs: np.ndarray, outputs: np.ndarray) -> Any:
    for rate, epochs in STAGES:
        try:
            network.set_params(learning_rate_init=rate, max_iter=epochs).fit(inputs, outputs)
        except UserWarning:
            # scikit-learn turns Ctrl-C into a warning, and would go on half trained.
            raise KeyboardInterrupt from None
    return network


def _calibrated(evidence: np.ndarray) -> np.ndarray:
    """The weights under which the true rules of held-out studies are most probable."""
    rules = np.arange(len(evidence))

    def loss(weights: np.ndarray) -> float:
        # If no held-out study is ever mistaken, the penalty keeps certainty within reason.
        penalty = (weights**2).sum() / (2 * evidence[..., 0, 0].size)
        return penalty - log_softmax((evidence * weights).sum(-1), axis=-1)[rules, :, rules].mean()

    return minimize(loss, np.full(2, 0.5), method="L-BFGS-B", bounds=[(0, None)] * 2).x
