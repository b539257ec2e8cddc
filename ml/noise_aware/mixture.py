"""The noisy fit: expectation-maximisation over the metric, the class means and the collectors' mistakes.

    P(class c | image, given label)  ∝  exp(sharpness * likeness(image, c)) * size(c)^SIZE_WEIGHT * P(given label | c)

The classes are the L known ones, then any novel ones, then the background, to which every image is equally alike.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_array

from novum.ml.noise_aware.metric import Metric, balanced_centre, class_means, held_out_likeness, learn_metric
from novum.ml.noise_aware.noise import expected_counts, label_chances, noise_model

# Below 1, because a small class already pays for its noisy mean.
SIZE_WEIGHT = 0.75
# Where the background lies between an image's likeness to any class (0) and to its own (1).
BACKGROUND = 0.35
# Beside tight classes it lies up to twice as high. It stays between these many spreads below their own images.
NEAREST_OUTLIER, FARTHEST_OUTLIER = 2.5, 3.5
# The mean of this many images is about half signal and half noise.
HALF_SIGNAL = 2.5
# Sharpness times the gap between those two likenesses: its bounds, and its value where no label can tell.
LEAST_MARGIN, USUAL_MARGIN, MOST_MARGIN = 5.0, 16.0, 60.0
# Gaussian likenesses would give a margin of (gap / spread)^2. Real ones have heavier tails, and get this share of it.
TRUST_IN_SPREAD = 0.5
USUAL_LIKENESS = 0.5
SHARPNESS_SAMPLE = 2000


@dataclass(frozen=True, kw_only=True)
class Mixture:
    """A fit to n images with c classes, of which the last is the background.

    Attributes:
        q: (n, c) The posterior.
        looks: (n, c) The posterior from the picture alone.
        likeness: (n, c - 1) Held-out cosines.
        noise: (c, L + 2) P(filing | class).
        background: The likeness at which an image fits a class no better than it fits nothing.
        movement: How far the class means moved at each step, on average, where the images' spread is 1.
    """

    q: np.ndarray
    looks: np.ndarray
    likeness: np.ndarray
    metric: Metric
    noise: np.ndarray
    sharpness: float
    background: float
    movement: list[float]

    @property
    def known(self) -> int:
        return self.noise.shape[1] - 2


def softmax(logits: np.ndarray) -> np.ndarray:
    # The floor keeps denormal numbers, which are slow, out of the products that follow.
    odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True, initial=-np.inf), -25))
    return odds / odds.sum(axis=1, keepdims=True)


def small_class_lead(sizes: np.ndarray, background: float) -> np.ndarray:
    """Return what a likeness gains. A class seen in few images leans toward the background, and one unseen is it."""
    return (1 - np.sqrt(sizes / (sizes + HALF_SIGNAL))) * background


def with_background(likeness: np.ndarray, sizes: np.ndarray, background: float) -> np.ndarray:
    """Return (n, c + 1) the scores of (n, c) likenesses to classes of these sizes, and of the background."""
    scores = likeness + small_class_lead(sizes, background)
    return np.column_stack([scores, np.full(len(likeness), background, np.float32)])


def log_prior(sizes: np.ndarray) -> np.ndarray:
    return SIZE_WEIGHT * np.log1p(sizes)


def likeness_range(likeness: np.ndarray, q: np.ndarray) -> tuple[float, float, float]:
    """Return an image's usual likeness to other classes, the gap up to its own, and how far that one strays."""
    # An image alone in its class shows nothing, and one imagined image stands in where all are alone.
    shown = q * np.minimum(q.sum(axis=0) - q, 1)
    own = float(((shown * likeness).sum() + USUAL_LIKENESS) / (shown.sum() + 1))
    other = max(float(((1 - q) * likeness).sum() / ((1 - q).sum() + 1)), 0)
    # The median, since the likeness of a misfiled image to its supposed class is no part of the spread.
    strays = np.abs((q * likeness).sum(axis=1) - own)[shown.sum(axis=1) > 0.5]
    spread = 1.48 * float(np.median(strays)) if len(strays) else 0.0
    return other, max(own - other, 0.05), max(spread, 0.01)


def background_likeness(other: float, gap: float, spread: float) -> float:
    height = np.clip(gap - FARTHEST_OUTLIER * spread, BACKGROUND * gap, 2 * BACKGROUND * gap)
    return other + float(min(height, gap - NEAREST_OUTLIER * spread))


def learn_sharpness(scores: np.ndarray, prior: np.ndarray, chances: np.ndarray, gap: float, spread: float) -> float:
    """Find the sharpness under which the pictures best predict the given labels. It calibrates without the truth.

    Args:
        scores: (n, c) Held-out likenesses.
        prior: (c,) Log prior of the classes.
        chances: (n, c) The chance of each image's given label under each class.
    """
    step = len(scores) // SHARPNESS_SAMPLE + 1
    scores, chances = scores[::step] / gap, chances[::step]

    def loss(log_margin: float) -> float:
        predicted = (softmax(float(np.exp(log_margin)) * scores + prior) * chances).sum(axis=1)
        return float(-np.log(predicted).sum(dtype=float) + 4 * (log_margin - np.log(USUAL_MARGIN)) ** 2)

    # A blunt model explains a few wrong labels as well as a noisy one does. Tight classes rule the blunt one out.
    least = np.clip(TRUST_IN_SPREAD * (gap / spread) ** 2, LEAST_MARGIN, MOST_MARGIN)
    bounds = np.log([least, max(MOST_MARGIN, 2 * least)])
    return float(np.exp(minimize_scalar(loss, bounds=bounds, options={"xatol": 0.05}).x)) / gap


def measure(x: np.ndarray, q: np.ndarray, known: int) -> tuple[Metric, np.ndarray]:
    """Return the metric of (n, c) memberships without the background, and (n, c) the held-out likenesses in it."""
    metric = learn_metric(x, q, balanced_centre(x, q, known))
    return metric, held_out_likeness(metric(x), q, metric.leverage)


def refine(
    x: np.ndarray, filed: csr_array, q: np.ndarray, noise: np.ndarray, steps: int, hints: np.ndarray | float = 0.0
) -> Mixture:
    """Improve (n, c) memberships and a (c, L + 2) noise model, both with the background last.

    `hints` are (n, c) log odds that reviewers' answers add to what the pictures say.
    """
    known, movement = filed.shape[1] - 2, []
    for _ in range(steps):
        members, sizes = q[:, :-1], q.sum(axis=0)
        metric, likeness = measure(x, members, known)
        other, gap, spread = likeness_range(likeness, members)
        background = background_likeness(other, gap, spread)
        others = np.maximum(sizes[:-1] - members, 0)
        scores = with_background(likeness, others, background)
        # The only image of a known class defines it, so nothing can be held out against it.
        scores[:, :known] += (members * (others < 0.5))[:, :known]
        chances, prior = label_chances(filed, noise), log_prior(sizes)
        sharpness = learn_sharpness(scores, prior, chances, gap, spread)
        looks = softmax(sharpness * scores + prior + hints)
        # The noise model costs little and converges slowly, so it takes several steps to the metric's one.
        for _ in range(3):
            noise = noise_model(expected_counts(filed, posterior(looks, chances), noise))
            chances = label_chances(filed, noise)
        q = posterior(looks, chances)
        shifts = np.linalg.norm(class_means(x, q[:, :-1]) - class_means(x, members), axis=1)
        movement.append(float(shifts @ sizes[:-1]) / len(x))
    return Mixture(
        q=q,
        looks=looks,
        likeness=likeness,
        metric=metric,
        noise=noise,
        sharpness=sharpness,
        background=background,
        movement=movement,
    )


def posterior(looks: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Combine (n, c) what the pictures say with (n, c) the chances of the given labels."""
    joint = looks * chances
    return joint / joint.sum(axis=1, keepdims=True)
