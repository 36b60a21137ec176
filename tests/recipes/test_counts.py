"""Count matrices, in the forms that their tools save."""

import gzip

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

import dcss
from dcss.contracts import Context
from dcss_datasets.tables.counts import are_counts
from dcss_encoders.tables.counts import LogCounts, log_normalised
from dcss_recipes.vectors import Vectors
from helpers import accuracy, gene_counts, recipe_of

COUNTS, TRUTH = gene_counts()
GENES = [f"Gene{number}" for number in range(COUNTS.shape[1])]
CELLS = [f"cell{number}" for number in range(len(COUNTS))]
FRAME = pd.DataFrame(COUNTS, CELLS, GENES)


def write_10x(path):
    path.mkdir()
    with gzip.open(path / "matrix.mtx.gz", "wb") as file:
        io.mmwrite(file, sparse.coo_array(np.vstack([COUNTS.T, np.ones(len(CELLS), int)])))
    features = [
        *(f"ENSG{n:011}\t{gene}\tGene Expression" for n, gene in enumerate(GENES)),
        "a\tCD3\tAntibody",
    ]
    (path / "features.tsv").write_text("\n".join(features))
    (path / "barcodes.tsv").write_text("\n".join(CELLS))


def write_h5ad(path):
    """As anndata's documentation lays the format out."""
    matrix = sparse.csc_array(COUNTS.astype(np.float32))
    with h5py.File(path, "w") as file:
        file["X"] = np.log1p(COUNTS)
        layer = file.create_group("layers/counts")
        layer.attrs.update({"encoding-type": "csc_matrix", "shape": matrix.shape})
        layer.update({"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr})
        file.update({"obs/_index": CELLS, "var/_index": GENES})
        file.update({"obs/batch/categories": ["a", "b"], "obs/batch/codes": np.arange(len(CELLS)) % 2})
        file["obs"].attrs.update({"_index": "_index", "column-order": ["batch"]})
        file["var"].attrs.update({"_index": "_index", "column-order": []})


WRITERS = {
    "cells.csv": FRAME.to_csv,
    "genes.tsv": lambda path: FRAME.T.to_csv(path, sep="\t", index_label=False),
    "10x": write_10x,
    "cells.h5ad": write_h5ad,
    "genes.mtx": lambda path: io.mmwrite(path, sparse.coo_array(COUNTS.T)),
    "cells.npz": lambda path: sparse.save_npz(path, sparse.csr_array(COUNTS)),
    "genes.npy": lambda path: np.save(path, COUNTS.T),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_form_gives_the_same_sparse_counts(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert recipe_of(tmp_path / name) is Vectors
    dataset = Vectors(items="columns" if name == "genes.npy" else "auto").read(tmp_path / name)
    assert dataset.items.are_counts
    np.testing.assert_array_equal(dataset.items.values.toarray(), COUNTS)
    if not name.endswith((".mtx", ".npz", ".npy")):
        assert (dataset.ids, dataset.items.names) == (CELLS, GENES)


def test_pixels_ratings_and_measurements_are_no_counts(rng):
    from sklearn.datasets import load_digits

    assert are_counts(COUNTS)
    for values in (load_digits().data, rng.integers(6, size=(100, 60)), rng.lognormal(size=(100, 60))):
        assert not are_counts(values)


def test_depth_is_evened_out_and_the_matrix_stays_sparse():
    logs = log_normalised(sparse.csr_array([[1, 3, 0], [10, 30, 0]]), 8)
    np.testing.assert_allclose(logs.toarray(), np.log([[3, 7, 1]] * 2), rtol=1e-6)
    step, counts = LogCounts(most_columns=100), sparse.csr_array(COUNTS)
    step.fit(counts, Context("cpu"))
    assert sparse.issparse(step.transform(counts, Context("cpu")))
    assert np.isin(np.arange(60), step.kept).mean() > 0.7


def test_cell_types_are_found_and_named_by_their_markers():
    model = dcss.DCSS().fit(FRAME)
    assert model.n_clusters_ == 3 and accuracy(TRUTH, model.labels_) == 100
    for kind in range(3):
        card = model.report().fit.description.cards[model.labels_[kind]]
        assert set(card.markers) <= set(GENES[20 * kind : 20 * kind + 20])
    other_panel = FRAME.iloc[:30, :-20].iloc[:, ::-1].assign(Gene999=1)
    np.testing.assert_array_equal(model.predict(other_panel), model.labels_[:30])
    np.testing.assert_array_equal(model.predict(FRAME.T), model.labels_)
