"""Matrices with names for their rows and columns: Matrix Market, 10x's folders and .h5, and AnnData."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dcss.errors import InputError, listing, unknown_name
from dcss_datasets.files import compressed, formats, plain

if TYPE_CHECKING:
    import pandas as pd

SUFFIXES = (".mtx", ".h5ad", ".h5")
GENES = "Gene Expression"  # 10x's name for them, beside antibodies and peaks
MOST_EMPTY = 10**8  # rows and columns that a Matrix Market file may declare; each takes memory


@dataclass
class Annotated:
    values: Any
    rows: list[str] | None = None
    columns: list[str] | None = None
    facts: "pd.DataFrame | None" = None  # about the rows
    is_oriented: bool = True  # whether the format says that the rows are the items


def _matrices_in(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.glob("*.mtx*")) if plain.suffix_of(path) == ".mtx"]


def is_annotated(data: Any) -> bool:
    if not isinstance(data, Path):
        return hasattr(data, "obs_names") and hasattr(data, "var_names")
    if data.is_dir():
        return bool(_matrices_in(data))
    return plain.suffix_of(data) in SUFFIXES or formats.format_of(data) == formats.MATRIX_MARKET


def _distinct(names: Any) -> list[str]:
    """Some genes share a symbol. The second is SYMBOL-1, as scanpy has it."""
    seen, found = Counter[str](), []
    for name in map(str, names):
        found.append(f"{name}-{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return found


def _beside(matrix: Path, *kinds: str) -> list[list[str]] | None:
    prefix = matrix.name.partition("matrix.mtx")[0] if "matrix.mtx" in matrix.name else ""
    for name in (f"{prefix}{kind}.tsv{ending}" for kind in kinds for ending in ("", ".gz")):
        if (path := matrix.with_name(name)).is_file():
            return [line.split("\t") for line in plain.read_text(path).splitlines() if line]
    return None


def _of_genes(values: Any, barcodes: Any, names: Any, kinds: Any) -> Annotated:
    """From a matrix with a row for each cell. Where genes are counted, nothing else is."""
    names, is_gene = np.asarray(names), np.asarray(kinds) == GENES
    if is_gene.any() and not is_gene.all():
        values, names = values.tocsr()[:, is_gene], names[is_gene]
    return Annotated(values.tocsr(), list(barcodes), _distinct(names))


def _from_matrix_market(path: Path) -> Annotated:
    from scipy import io, sparse

    if path.suffix.lower() == ".gz":
        compressed.check_gzip(path)
    if max(io.mminfo(path)[:2]) > MOST_EMPTY:
        raise InputError(f"{path} declares over {MOST_EMPTY:,} rows or columns.")
    values = sparse.coo_array(io.mmread(path))
    features, barcodes = _beside(path, "features", "genes"), _beside(path, "barcodes")
    if features is None or barcodes is None:
        return Annotated(values.tocsr(), is_oriented=False)
    values = values.T if values.shape == (len(features), len(barcodes)) else values
    if values.shape != (len(barcodes), len(features)):
        raise InputError(
            f"{path} has the shape {values.shape}, but the files beside it name "
            f"{len(features):,} features and {len(barcodes):,} barcodes."
        )
    names, kinds = [row[:2][-1] for row in features], [row[:3][-1] for row in features]
    return _of_genes(values, [row[0] for row in barcodes], names, kinds)


def _stored_matrix(node: Any) -> Any:
    from scipy import sparse

    if not hasattr(node, "keys"):
        return node[()]
    layout = node.attrs.get("encoding-type") or node.attrs["h5sparse_format"]
    shape = node.attrs["shape" if "shape" in node.attrs else "h5sparse_shape"]
    kind = sparse.csc_array if layout.startswith("csc") else sparse.csr_array
    matrix = kind((node["data"][()], node["indices"][()], node["indptr"][()]), tuple(shape))
    matrix.check_format()
    return matrix.tocsr()


def _stored_column(node: Any) -> Any:
    import pandas as pd

    if not hasattr(node, "keys"):
        values = node[()]
        return np.char.decode(values.astype(bytes), errors="replace") if values.dtype.kind in "OS" else values
    if "categories" in node:
        levels = _stored_column(node["categories"])
        return pd.Categorical.from_codes(node["codes"][()], levels, bool(node.attrs.get("ordered")))
    return pd.Series(_stored_column(node["values"])).mask(node["mask"][()]).to_numpy()


def _stored_frame(node: Any) -> "pd.DataFrame":
    import pandas as pd

    if not hasattr(node, "keys"):  # before anndata 0.7, one array of records
        records = node[()]
        return pd.DataFrame(index=np.char.decode(records[records.dtype.names[0]].astype(bytes)))
    columns = {name: _stored_column(node[name]) for name in node.attrs["column-order"]}
    return pd.DataFrame(columns, pd.Index(_stored_column(node[node.attrs["_index"]])))


def _chosen(available: list[str], wanted: str | None) -> str:
    """Raw counts, where they were kept beside a transformed X."""
    if wanted is not None and wanted not in available:
        raise unknown_name("array", wanted, available)
    return wanted or ("counts" if "counts" in available else "X")


def _from_hdf5(path: Path, wanted: str | None) -> Annotated:
    import h5py
    from scipy import sparse

    with h5py.File(path) as file:
        if "obs" in file:
            places = {name: f"{group}/{name}" for group in ("obsm", "layers") for name in file.get(group, ())}
            place = (places | {"X": "X"})[_chosen(["X", *places], wanted)]
            obs, genes = _stored_frame(file["obs"]), _stored_frame(file["var"]).index
            names = None if place.startswith("obsm") else _distinct(genes)
            return Annotated(_stored_matrix(file[place]), list(obs.index), names, obs)
        groups = [group for group in file.values() if hasattr(group, "keys") and "barcodes" in group]
        if not groups:
            raise InputError(f"{path} is neither AnnData nor a matrix from 10x. It holds {listing(file)}.")
        group = groups[0]
        parts = (group["data"][()], group["indices"][()], group["indptr"][()])
        values = sparse.csr_array(parts, tuple(group["shape"][()][::-1]))
        values.check_format()
        names = _stored_column(group["features/name" if "features" in group else "gene_names"])
        kinds = _stored_column(group["features/feature_type"]) if "features" in group else []
        return _of_genes(values, _stored_column(group["barcodes"]).tolist(), names, kinds)


def _from_anndata(data: Any, wanted: str | None) -> Annotated:
    arrays = {**data.obsm, **data.layers, "X": data.X}
    name = _chosen([name for name in arrays if name], wanted)
    names = None if name in data.obsm else _distinct(data.var_names)
    return Annotated(arrays[name][:], list(map(str, data.obs_names)), names, data.obs)


def read_annotated(data: Any, array: str | None) -> Annotated:
    if not isinstance(data, Path):
        return _from_anndata(data, array)
    if data.is_dir():
        data, *others = _matrices_in(data)
        if others:
            raise InputError(f"The folder holds the matrices {listing([data, *others])}. Name one of them.")
    try:
        return (
            _from_hdf5(data, array) if data.suffix.lower() in (".h5ad", ".h5") else _from_matrix_market(data)
        )
    except InputError:
        raise
    except (ValueError, KeyError, OSError, OverflowError) as error:
        raise InputError(f"{data} is damaged, or is not a matrix that dcss can read: {error}") from None
