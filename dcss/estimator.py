"""DCSS as a scikit-learn estimator."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from dcss import pipeline
from dcss.choices import Choices, Clusters, choices_of
from dcss.contracts import Assignments, Dataset
from dcss.errors import InputError
from dcss.inference.model import Model
from dcss.io import storage, workspace
from dcss.io.folder import OutputFolder
from dcss.job import Job, read_job
from dcss.progress import progress_bars
from dcss.refinement import refinement_job
from dcss.report import Report
from dcss.result import Fit
from dcss.steering import Steering

Callback = Callable[[str, int, dict[str, float]], object]  # the stage, the epoch from 1, and its metrics


class DCSS(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """Deep clustering with self-supervision using pairwise similarities.

    `X` is a path or any object that the recipe reads. docs/python.md lists the fitted attributes.

    Parameters
    ----------
    n_clusters : the number of clusters, "auto", or a range such as `(5, 20)` to choose from.
    recipe, encoder, features : registered names (see `dcss list`); by default the data decides.
    preset : "default", or "paper" for the method as published.
    settings : any keys of docs/settings.md, such as `{"alpha": 0.2, "encoder.width": 512}`.
    device : "auto", "cpu", "cuda", "cuda:N" or "mps".
    random_state : a seed, a numpy RandomState, or None for a new seed each time.
    verbose : whether to show progress bars.
    """

    _steering: Steering | None
    _folder: Path | None  # an output folder, whose workspace is opened when the items are needed

    def __init__(
        self,
        n_clusters: Clusters = "auto",
        *,
        recipe: str | None = None,
        encoder: str | None = None,
        features: str | None = None,
        preset: str = "default",
        settings: Mapping[str, Any] | None = None,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.recipe = recipe
        self.encoder = encoder
        self.features = features
        self.preset = preset
        self.settings = settings
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: None = None,
        *,
        previous: "DCSS | None" = None,
        callback: Callback | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Cluster X. `y` is ignored. Given a `previous` model, the clusters keep its numbers.

        `callback` hears of each epoch. A `checkpoint` file lets the same call resume after a kill.
        """
        job = read_job(X, self._choices(), previous._named() if previous is not None else None)
        return self._run(job, callback, Path(checkpoint) if checkpoint else None)

    def _choices(self) -> Choices:
        parts = (self.recipe, self.encoder, self.features, self.preset)
        return Choices(self.n_clusters, *parts, self.settings or {}, self._seed(), str(self.device))

    def _run(self, job: Job, callback: Callback | None, checkpoint: Path | None = None) -> Self:
        with progress_bars(self.verbose) as bars:

            def progress(stage: str, done: int, total: int, metrics: dict[str, float]) -> None:
                bars(stage, done, total, metrics)
                if callback and metrics:
                    callback(stage, done, dict(metrics))

            fit = pipeline.fit(job, progress, checkpoint)
        if checkpoint:
            checkpoint.unlink(missing_ok=True)
        self._steering, self._folder = Steering(fit), None
        self._adopt_fit(fit)
        return self

    def _adopt_fit(self, fit: Fit) -> None:
        self._adopt(fit.model)
        found, record, training = fit.assignments, fit.record, fit.training
        self.ids_ = np.array(found.ids, dtype=object)
        self.labels_, self.confidence_ = found.labels, found.confidence
        self.runner_up_, self.outlier_ = found.runner_up, found.outlier
        self.levels_, self.agreement_ = found.levels, training.agreement
        self.embedding_ = fit.items.u.cpu().numpy()
        self.training_rows_, self.stage_labels_ = training.rows, record.labels
        self.history_, self.merits_ = record.history, training.merits
        self.schema_ = list(fit.dataset.schema)
        self.notes_ = fit.dataset.remarks() + record.notes + record.symptoms

    def _with_items(self) -> Steering:
        check_is_fitted(self)
        if self._steering is None and self._folder:
            self._steering = workspace.reopened(OutputFolder(self._folder), str(self.device))
            self._adopt_fit(self._steering.fit)
        if self._steering is None:
            raise InputError(
                "This needs the items, which a saved or pickled model does not have. "
                "Load the output folder of `dcss fit`, or fit again with previous=model."
            )
        return self._steering

    def _correct(self, change: Callable[[Steering], str]) -> Self:
        steering = self._with_items()
        words = change(steering)
        self._adopt_fit(steering.fit)
        self.notes_.append(words)
        return self

    def questions(self, n: int = 25) -> list[tuple[str, str]]:
        """Pairs of ids whose answers would help most. None follows from the earlier answers."""
        return self._with_items().questions(n)

    def teach(
        self, same: Iterable[Any] = (), different: Iterable[Any] = (), labels: Mapping[Any, Any] | None = None
    ) -> Self:
        """Learn from pairs of ids, and from ids with a cluster's number or name. Answers add up."""
        return self._correct(lambda steering: steering.teach(same, different, labels))

    def merge(self, *clusters: int | str) -> Self:
        """Into the first. A cluster is given by its number or name."""
        return self._correct(lambda steering: steering.merge(*clusters))

    def split(self, cluster: int | str, parts: int = 2) -> Self:
        """The largest part keeps the number."""
        return self._correct(lambda steering: steering.split(cluster, parts))

    def rename(self, cluster: int | str, name: str) -> Self:
        return self._correct(lambda steering: steering.rename(cluster, name))

    def choose_level(self, level: int) -> Self:
        """Take a level's groups for the clusters. The coarsest is 1."""
        return self._correct(lambda steering: steering.choose_level(level))

    def undo(self) -> Self:
        return self._correct(Steering.undo)

    def to_frame(self) -> Any:
        """A pandas frame with a row for each item: the results, and then its own columns."""
        from dcss.io.frames import item_frame

        fit = self._with_items().fit
        fit.named()
        return item_frame(fit.dataset, fit.assignments)

    @property
    def clusters_(self) -> Any:
        """A pandas frame with a row for each cluster."""
        from dcss.io.frames import cluster_frame, name_frame

        check_is_fitted(self)
        if self._steering is None and self._folder is None:
            return name_frame(self.model_.numbers, self.model_.names.text)
        fit = self._with_items().fit
        return cluster_frame(fit.assignments, fit.description.cards)

    def report(self) -> Report:
        """The clusters in their domain's terms, the plots, and the page that `dcss fit` writes."""
        steering = self._with_items()
        return Report(steering.fit, steering.changes)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, a fitted model shows its clusters."""
        bundle = super()._repr_mimebundle_(**options)
        return bundle | {"text/html": self._repr_html_()} if "text/html" in bundle else bundle

    @property
    def _repr_html_(self) -> Callable[[], str]:
        return self.report()._repr_html_ if getattr(self, "_steering", None) else super()._repr_html_

    def _named(self) -> Model:
        check_is_fitted(self)
        return self._steering.fit.named() if self._steering else self.model_

    def fit_transform(self, X: Any, y: None = None, **keywords: Any) -> np.ndarray:
        return self.fit(X, **keywords).embedding_.copy()

    def predict(self, X: Any) -> np.ndarray:
        """Each item's cluster: the argmax of q."""
        dataset = self._read(X)
        return self.model_.predict(dataset).labels

    def assign(self, X: Any) -> Assignments:
        """Each item's id, cluster, confidence, runner-up, outlier score and levels."""
        dataset = self._read(X)
        return self._named().predict(dataset)

    def predict_proba(self, X: Any) -> np.ndarray:
        """q, with a column for each cluster number."""
        dataset = self._read(X)
        return self.model_.memberships(dataset).cpu().numpy()

    def transform(self, X: Any) -> np.ndarray:
        """u, the latent vectors."""
        dataset = self._read(X)
        return self.model_.embed(dataset).cpu().numpy()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a folder, which `dcss.load` and `dcss predict` open."""
        storage.save(self._named(), Path(path))

    def _read(self, X: Any) -> Dataset:
        check_is_fitted(self)
        dataset = self.model_.read(X)
        if dataset.skipped:
            warnings.warn(dataset.remarks()[-1], stacklevel=3)
        return dataset

    def _seed(self) -> int:
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**31 - 1))
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(np.random.default_rng(self.random_state).integers(2**31))

    def _adopt(self, model: Model) -> None:
        self.model_, self.n_clusters_ = model, model.n_clusters
        self.cluster_centers_ = model.centres().cpu().numpy()
        self._n_features_out = model.settings.latent_dim
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        if width := getattr(model.features[0], "width", None):
            self.n_features_in_ = width
        if names := getattr(model.features[0], "names", None):
            self.feature_names_in_ = np.array(names, dtype=object)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return (
            state | {"model_": self._named(), "_steering": None, "_folder": None}
            if "model_" in state
            else state
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def load(path: str | os.PathLike[str], device: str = "auto") -> DCSS:
    """Open a saved model, which predicts as the original did. One in an output folder can be corrected."""
    model = storage.load(Path(path), device)
    was = choices_of(model)
    parts: dict[str, Any] = {"recipe": was.recipe, "encoder": was.encoder, "features": was.features}
    estimator = DCSS(model.n_clusters, **parts, preset=was.preset, settings=was.settings, device=device)
    estimator._adopt(model)
    estimator._steering = None
    estimator._folder = Path(path).resolve() if Path(path, workspace.STATE).exists() else None
    return estimator


def refine(
    X: Any,
    *,
    labels: Any = None,
    centres: Any = None,
    encoder: torch.nn.Module | None = None,
    callback: Callback | None = None,
    **parameters: Any,
) -> DCSS:
    """Improve another model's clusters with phase 2 alone, and return the fitted estimator.

    X holds its embeddings, or the inputs of its `encoder`, of which a copy is then fine-tuned.
    Give its `labels` or its `centres`. Further parameters are those of `DCSS`.
    """
    estimator = DCSS(**{"recipe": "vectors", **parameters})
    job = refinement_job(X, estimator._choices(), labels, centres, encoder)
    estimator.encoder_ = job.pair and job.pair.encoder
    return estimator._run(job, callback)
