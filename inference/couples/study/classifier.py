"""Learning from simulated studies which rule made them, and with what parameters.

The pools are dealt into folds, and each fold is predicted by models that were trained on the
others. So every simulation is held out once. A real study gets the mean of all the folds' models.
Each model is a linear one beside a small neural network: the first is at its best with few
simulations, and the second finds what no straight line can.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from threadpoolctl import threadpool_limits

from ...parallel import run_tasks
from .neighbours import normal_scores
from .simulations import Simulations

FOLDS = 5
LOGISTIC: dict[str, Any] = {"C": 0.3, "max_iter": 200}
CLASSIFIER: dict[str, Any] = {"hidden_layer_sizes": (128, 64), "alpha": 0.2, "batch_size": 256}
REGRESSOR: dict[str, Any] = {"hidden_layer_sizes": (64, 32), "alpha": 0.3, "batch_size": 64}
# The learning rate and the epochs of each stage of training.
STAGES = ((2e-3, 12), (3e-4, 4))
FURTHEST_SDS = 6
CALIBRATION_BINS = 10
# Each fold trains so many classifiers from different random starts, which shows their noise.
RESTARTS = 2


@dataclass(frozen=True, eq=False)
class Model:
    """A linear model and a network, with the mean and SD of the summaries that they learnt from."""

    mean: np.ndarray
    sd: np.ndarray
    parts: list[Any] = field(default_factory=list)

    @staticmethod
    def on(summaries: np.ndarray) -> "Model":
        return Model(summaries.mean(axis=0, dtype=float), summaries.std(axis=0, dtype=float) + 1e-6)

    def inputs(self, summaries: np.ndarray) -> np.ndarray:
        scores = (summaries - self.mean) / self.sd
        return scores.clip(-FURTHEST_SDS, FURTHEST_SDS).astype(np.float32)

    def evidence(self, summaries: np.ndarray) -> np.ndarray:
        """As a classifier: [study, rule, part] log probabilities, before calibration."""
        if not self.parts:
            return np.zeros((len(summaries), 1, 2))
        found = [part.predict_proba(self.inputs(summaries)) for part in self.parts]
        return np.log(np.stack(found, axis=-1).astype(float) + 1e-12)

    def estimates(self, summaries: np.ndarray) -> np.ndarray:
        """As a regression: [study, parameter] normal scores."""
        inputs = self.inputs(summaries)
        found = [part.predict(inputs).reshape(len(inputs), -1) for part in self.parts]
        return np.sum(found, axis=0) if found else inputs[:, :0]


@dataclass(frozen=True, eq=False)
class Networks:
    """What was learnt from a table of simulations.

    Attributes:
        classifiers: For each fold, one for each restart.
        regressions: For each fold, one for each rule.
        weights: The weight of each part of a classifier, which calibrates the probabilities.
        slopes: For each rule, factors that shrink its estimates to what held-out studies bear out.
        held_out: [true rule, study, rule] The probabilities of the simulated studies.
        held_out_estimates: For each rule, the estimates of its own studies.
    """

    classifiers: Sequence[Sequence[Model]]
    regressions: Sequence[Sequence[Model]]
    weights: np.ndarray
    slopes: Sequence[np.ndarray]
    held_out: np.ndarray
    held_out_estimates: Sequence[np.ndarray]

    def probabilities(self, summaries: np.ndarray) -> np.ndarray:
        """[member, study, rule] for new studies. None is much below one in the simulations.

        The members are each fold's restarts in turn.
        """
        members = [model for restarts in self.classifiers for model in restarts]
        found = softmax([model.evidence(summaries) @ self.weights for model in members], -1)
        rules, simulations, _ = self.held_out.shape
        return (found * simulations + 1) / (simulations + rules)

    def estimates(self, summaries: np.ndarray, rule: int) -> np.ndarray:
        """[study, parameter] normal scores for new studies, given the rule."""
        estimates = [models[rule].estimates(summaries) for models in self.regressions]
        return np.mean(estimates, axis=0) * self.slopes[rule]


def train(table: Simulations, size: int = 0, *, parameters: bool = True) -> Networks:
    """Learn from the studies of one sample size; with `parameters`, to estimate those too."""
    summaries, folds, rules = table.summaries[size], table.pools % FOLDS, len(table.draws)
    targets = [normal_scores(table.parameters(rule)) for rule in range(rules)]
    targets = [scores if parameters else scores[:, :0] for scores in targets]
    task = partial(_train_fold, summaries, targets, folds, int(table.run.rng(3).integers(2**31)))
    found = run_tasks(task, range(FOLDS), table.run, "Learning from the simulations")
    classifiers, regressions = zip(*found, strict=True)
    evidence, estimates = np.empty((rules, len(folds), rules, 2)), [t.copy() for t in targets]
    with threadpool_limits(1):
        for rule, fold in np.ndindex(rules, FOLDS):
            unseen = summaries[rule, folds == fold]
            evidence[rule, folds == fold] = classifiers[fold][0].evidence(unseen)
            estimates[rule][folds == fold] = regressions[fold][rule].estimates(unseen)
        weights = _calibrated(evidence)
        held_out = softmax(evidence @ weights, axis=-1)
    slopes = [
        ((estimate * truth).sum(axis=0) / ((estimate**2).sum(axis=0) + 1e-9)).clip(0)
        for estimate, truth in zip(estimates, targets, strict=True)
    ]
    shrunk = list(map(np.multiply, estimates, slopes))
    return Networks(classifiers, regressions, weights, slopes, held_out, shrunk)


def monte_carlo_error(members: np.ndarray) -> np.ndarray:
    """The standard error of the mean of the members' probabilities, over fresh runs.

    A fold's restarts differ by the noise of training, which averages out. What the folds differ by
    beyond that comes from the simulations. Each lacks one part of those, as in the jackknife.
    """
    by_fold = members.reshape(FOLDS, RESTARTS, *members.shape[1:])
    training = by_fold.var(axis=1, ddof=1).mean(axis=0)
    between = (by_fold.mean(axis=1).var(axis=0, ddof=1) - training / RESTARTS).clip(0)
    return np.sqrt((FOLDS - 1) ** 2 / FOLDS * between + training / len(members))


def confusion(probabilities: np.ndarray) -> np.ndarray:
    """From [true rule, study, rule], how often each rule is the most probable."""
    return (probabilities.argmax(axis=2)[..., None] == np.arange(len(probabilities))).mean(axis=1)


def calibration_error(probabilities: np.ndarray) -> float:
    """The mean gap between the top probability and how often it is right, in equal bins."""
    top = probabilities.max(axis=2)
    is_right = probabilities.argmax(axis=2) == np.arange(len(probabilities))[:, None]
    bins = (top * CALIBRATION_BINS).astype(int).clip(0, CALIBRATION_BINS - 1)
    return float(abs(np.bincount(bins.ravel(), (is_right - top).ravel())).sum() / top.size)


def _train_fold(
    summaries: np.ndarray, targets: list[np.ndarray], folds: np.ndarray, seed: int, fold: int
) -> tuple[list[Model], list[Model]]:
    """The classifiers, and each rule's regression, from the studies outside one fold."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    known, aside = summaries[:, folds != fold], folds[folds != fold] == (fold + 1) % FOLDS
    options: Any = {"warm_start": True, "n_iter_no_change": 999, "random_state": seed + fold}
    together, labels = np.vstack(list(known)), np.arange(len(known)).repeat(known.shape[1])
    classifiers = [Model.on(together) for _ in range(RESTARTS)]
    regressions = [Model.on(own) for own in known]
    # Again here, since the import may have brought a thread pool of its own.
    with threadpool_limits(1), warnings.catch_warnings():
        # Training stops early on purpose, and held-out studies show how well it went.
        warnings.filterwarnings("ignore", module="sklearn")
        warnings.filterwarnings("error", "Training interrupted")
        if len(known) > 1:
            inputs = classifiers[0].inputs(together)
            linear = LogisticRegression(**LOGISTIC).fit(inputs, labels)
            for restart, classifier in enumerate(classifiers):
                start = {"random_state": seed + fold + restart * FOLDS}
                network = MLPClassifier(**CLASSIFIER, **options | start)
                classifier.parts.extend([linear, _trained(network, inputs, labels)])
        for model, own, scores in zip(regressions, known, targets, strict=True):
            inputs, wanted = model.inputs(own), scores[folds != fold].astype(np.float32)
            if wanted.size:
                model.parts.append(_ridge(inputs, wanted, aside))
                rest = (wanted - model.estimates(own)).squeeze().astype(np.float32)
                network = MLPRegressor(**REGRESSOR, **options)
                model.parts.append(_trained(network, inputs, rest))
    return classifiers, regressions


def _ridge(inputs: np.ndarray, outputs: np.ndarray, aside: np.ndarray) -> Any:
    """Each output's penalty is chosen on whole pools, since their studies share parameters."""
    from sklearn.linear_model import Ridge

    penalties, errors = np.logspace(0, 5, 11), []
    for penalty in penalties:
        found = Ridge(penalty).fit(inputs[~aside], outputs[~aside]).predict(inputs[aside])
        errors.append(((found.reshape(len(found), -1) - outputs[aside]) ** 2).sum(axis=0))
    best: Any = penalties[np.argmin(errors, axis=0)]
    return Ridge(best).fit(inputs, outputs)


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
        return penalty - log_softmax(evidence @ weights, axis=-1)[rules, :, rules].mean()

    return minimize(loss, np.full(2, 0.5), method="L-BFGS-B", bounds=[(0, None)] * 2).x
