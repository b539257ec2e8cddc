"""Makes a `Method` of a `Learner`."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from novum.ml.baselines.forms import Arrays, Pixels, form_of, project
from novum.ml.baselines.given import classes_with_images
from novum.ml.baselines.learner import Learner, Task
from novum.ml.baselines.networks import Adapter, Convolutional
from novum.ml.baselines.settings import Settings, choose
from novum.ml.baselines.verdicts import judge
from novum.ml.batches import on_device
from novum.ml.encoders.choice import load
from novum.ml.hpdn import method as hpdn
from novum.ml.hpdn.count import silhouettes
from novum.ml.labels import in_pile
from novum.ml.methods import Encoder, Plan, UnsuitableCollection
from novum.ml.monitor import Monitor, Stage
from novum.ml.noise_aware.blanks import MarksBlanks
from novum.ml.options import Options
from novum.ml.result import Discovery
from novum.ml.training import repeatable
from novum.ml.vectors import unit

PREDICTOR_VERSION = 1


@dataclass(frozen=True)
class Baseline:
    learner: type[Learner]

    def check(self, given: csr_array, options: Options) -> None:
        check_classes(given, self.learner.FEWEST_KNOWN_CLASSES, options.method)
        if (pile := int(in_pile(given).sum())) < (needed := max(options.novel_classes or 0, 2)):
            raise UnsuitableCollection(
                f"{options.method} clusters the pile, which needs {needed} readable images or more and has {pile}. "
                "Add images to novel/, lower novel_classes, or use the method noise-aware, which needs no pile."
            )

    def plan(self, options: Options, *, images: int, side: int) -> Plan:
        return choose(options, self.learner.PUBLISHED, images=images, side=side).to_plan()

    def effort(self, plan: Plan) -> dict[Stage, float]:
        settings = Settings.from_plan(plan)
        if not settings.resnet:
            return {"read": 80, "fit": 4, "cluster": 14, "extract": 1, "report": 1}
        passes = settings.resnet.passes()
        # A step of discovery sees two views, each of the pile and of the known classes.
        cluster = 4 * settings.cluster.epochs
        return {
            "read": 1,
            "pretrain": passes["pretrain"],
            "fit": passes["fit"],
            "cluster": cluster,
            "extract": 1,
            "report": 1,
        }

    def encoder(self, plan: Plan) -> Encoder:
        settings = Settings.from_plan(plan)
        return MarksBlanks(load(settings.encoder)) if settings.encoder else hpdn.encoder(plan["resnet"])

    def discover(
        self,
        x: np.ndarray,
        given: csr_array,
        plan: Plan,
        monitor: Monitor,
        groups: np.ndarray | None = None,
        certain: np.ndarray | None = None,
    ) -> Discovery:
        """As in the papers, every image counts, and only the given labels teach."""
        settings, every_row = Settings.from_plan(plan), np.arange(len(x))
        monitor.progress("pretrain" if settings.resnet else "fit", 0)
        with repeatable(settings.seed):
            form = form_of(x, settings)
            learner = self.learner(Task(form, given, settings, monitor), form.network(settings.seed, monitor))

            @torch.no_grad()
            def judged(z: Tensor, predictor: Arrays) -> Discovery:
                clusters = learner.clusters(z[on_device(learner.pile)])
                return judge(_embedding(z), given, clusters.cpu().numpy(), predictor)

            learner.watch = lambda: monitor.epoch(lambda: judged(form.represent(learner.network, every_row), {}).labels)
            fit_loss = learner.fit()
            count = settings.novel_classes or _count(learner)
            cluster_loss = learner.discover(count)
            weights = {name: weight.cpu().contiguous().numpy() for name, weight in learner.network.state_dict().items()}
            predictor = {"version": np.array(PREDICTOR_VERSION), **form.arrays, **weights}
            found = judged(form.represent(learner.network, every_row, monitor), predictor)
        monitor.epoch(lambda: found.labels)
        monitor.progress("extract", 1)
        if found.clusters < count:
            monitor.warn(f"Only {found.clusters} of {count} clusters got any image, and the rest were dropped.")
        count_method = "given" if settings.novel_classes else "silhouette"
        metrics = {"count": count, "count_method": count_method, "fit_loss": fit_loss, "cluster_loss": cluster_loss}
        return replace(found, metrics=metrics)

    def embedder(self, predictor: Arrays, plan: Plan) -> Callable[[np.ndarray], np.ndarray]:
        if (version := predictor["version"]) != PREDICTOR_VERSION:
            raise ValueError(f"This predictor has format {version}, not {PREDICTOR_VERSION}. Run the job again.")
        resnet = Settings.from_plan(plan).resnet
        network = Convolutional(replace(resnet, imagenet=False)) if resnet else Adapter(len(predictor["change"]))
        network.load_state_dict({name: torch.tensor(predictor[name]) for name in network.state_dict()})
        if resnet:
            return lambda x: _embedding(Pixels(x, resnet).represent(network, np.arange(len(x))))
        return lambda x: _embedding(network(on_device(project(x, predictor))))


def check_classes(given: csr_array, fewest: int, name: str) -> None:
    classes = classes_with_images(given)
    if len(classes) < fewest:
        raise UnsuitableCollection(
            f"{name} needs {fewest} or more known classes with a readable image of their own, and has {len(classes)}. "
            "Put the images that you can name in known/<class>/, or use noise-aware with no cleaner or estimator."
        )


def _embedding(z: Tensor) -> np.ndarray:
    return unit(z.detach().cpu().numpy())


def _count(learner: Learner) -> int:
    pile = _embedding(learner.form.represent(learner.network, learner.pile))
    scores = silhouettes(pile, learner.settings.seed, learner.task.monitor)
    return max(scores, key=scores.__getitem__, default=1)
