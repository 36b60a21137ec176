"""DCSS as a scikit-learn estimator."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import asdict
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from dcss import registry, storage
from dcss.contracts import Dataset, Request
from dcss.model import Job, Model
from dcss.progress import progress_bars


class DCSS(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """Deep clustering with self-supervision using pairwise similarities.

    `X` is a path or any object that the recipe reads. docs/python.md lists the fitted attributes.

    Parameters
    ----------
    n_clusters : the number of clusters.
    recipe, encoder, features : registered names (see `dcss list`); by default the data decides.
    preset : "default", or "paper" for the method as published.
    settings : any keys of docs/settings.md, such as `{"alpha": 0.2, "encoder.width": 512}`.
    device : "auto", "cpu", "cuda", "cuda:N" or "mps".
    random_state : a seed, a numpy RandomState, or None for a new seed each time.
    verbose : whether to show progress bars.
    """

    def __init__(
        self,
        n_clusters: int = 8,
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

    def fit(self, X: Any, y: None = None) -> Self:
        """Cluster X. `y` is ignored."""
        request = Request(self.n_clusters, self.preset, self.encoder, self.features)
        job = Job(X, request, self.recipe, self.settings or {}, self._seed(), str(self.device))
        with progress_bars(self.verbose) as progress:
            fit = job.run(progress)
        self._adopt(fit.model)
        self.ids_ = np.array(job.dataset.ids, dtype=object)
        self.labels_, self.confidence_ = fit.assignments.labels, fit.assignments.confidence
        self.embedding_ = fit.u.cpu().numpy()
        self.training_rows_, self.stage_labels_ = fit.record.rows, fit.record.labels
        self.history_ = fit.record.history
        self.notes_ = job.dataset.remarks() + fit.record.notes
        return self

    def fit_transform(self, X: Any, y: None = None) -> np.ndarray:
        return self.fit(X).embedding_.copy()

    def predict(self, X: Any) -> np.ndarray:
        """Each item's cluster: the argmax of q."""
        dataset = self._read(X)
        return self.model_.assign(self.model_.embed(dataset), dataset).labels

    def predict_proba(self, X: Any) -> np.ndarray:
        """q, of shape [N, n_clusters]."""
        dataset = self._read(X)
        u = self.model_.embed(dataset)
        return torch.cat(list(self.model_.network.q_blocks(u))).cpu().numpy()

    def transform(self, X: Any) -> np.ndarray:
        """u, the latent vectors."""
        dataset = self._read(X)
        return self.model_.embed(dataset).cpu().numpy()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a folder, which `dcss.load` and `dcss predict` open."""
        check_is_fitted(self)
        storage.save(self.model_, Path(path))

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
        self.model_ = model
        self.cluster_centers_ = model.network.centres.cpu().numpy().copy()
        self._n_features_out = model.settings.latent_dim
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        if width := getattr(model.features[0], "width", None):
            self.n_features_in_ = width
        if names := getattr(model.features[0], "names", None):
            self.feature_names_in_ = np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def load(path: str | os.PathLike[str], device: str = "auto") -> DCSS:
    """Open a saved model. It predicts as the original did, and holds nothing about single training items."""
    model = storage.load(Path(path), device)
    options = {f"encoder.{key}": value for key, value in asdict(model.encoder_options).items()}
    estimator = DCSS(
        **asdict(model.request),
        recipe=registry.name_of("recipe", type(model.recipe)),
        settings=asdict(model.settings) | asdict(model.recipe) | options,
        device=device,
    )
    estimator._adopt(model)
    return estimator
