"""Count matrices of 10x Genomics: a folder with `matrix.mtx`, or an `.h5` file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io
from scipy import sparse

from fairviews._utils.errors import InputError
from fairviews.data.parsing import unique_names
from fairviews.io.readers import limits
from fairviews.io.readers.sources import Source
from fairviews.io.readers.text import check_unpacked, open_bytes

Counts = tuple[Any, Sequence[str], Sequence[str], Sequence[str]]  # matrix, cells, features, kinds


def read_10x(path: Path, name: str, ignore: Sequence[str]) -> list[Source]:
    """A sparse view for each kind of feature, such as Gene Expression and Antibody Capture."""
    is_hdf5 = path.suffix.lower() == ".h5" and path.is_file()
    matrix, cells, features, kinds = _read_hdf5(path) if is_hdf5 else _read_folder(path)
    if matrix.shape != (len(cells), len(features)):
        raise InputError(
            f"{path.name} has counts of {matrix.shape[0]:,} cells and {matrix.shape[1]:,} "
            f"features, but lists {len(cells):,} barcodes and {len(features):,} features."
        )
    ids, sources = pd.Index(cells, name="barcode"), []
    distinct = list(dict.fromkeys(kinds)) or [name]
    for kind in distinct:
        view, origin = (kind, f"{path.name}: {kind}") if distinct[1:] else (name, path.name)
        if kind in ignore:
            sources.append(Source(kind, origin, None))
            continue
        own = np.asarray(kinds) == kind if distinct[1:] else slice(None)
        columns = pd.Index(unique_names(np.asarray(features)[own]))
        table = matrix[:, own] if distinct[1:] else matrix
        notes = ("10x", "sparse")
        sources.append(
            Source(view, origin, table, is_variable=True, ids=ids, columns=columns, notes=notes)
        )
    return sources


def _read_folder(path: Path) -> Counts:
    matrices = sorted(path.glob("*matrix.mtx*")) if path.is_dir() else [path]
    if len({file.name.removesuffix(".gz") for file in matrices}) > 1:
        raise InputError(f"{path.name} holds several matrices. Name each .mtx file to read.")
    file = matrices[0]
    prefix = file.name.rpartition("matrix.mtx")[0]  # GEO puts a sample's name before each file's

    def read_list(*stems: str) -> pd.DataFrame:
        names = (f"{prefix}{stem}.tsv{packing}" for stem in stems for packing in ("", ".gz"))
        if not (found := [file.with_name(n) for n in names if file.with_name(n).is_file()]):
            raise InputError(
                f"{file.name} needs {prefix}{stems[0]}.tsv beside it, as 10x writes it."
            )
        limits.check_bytes(found[0], found[0].stat().st_size)
        check_unpacked(found[0])
        return pd.read_csv(found[0], sep="\t", header=None, dtype=str, na_filter=False)

    cells, features = read_list("barcodes"), read_list("features", "genes")
    limits.check_bytes(file, file.stat().st_size)
    check_unpacked(file)
    n_features, n_cells, n_counts, *_ = scipy.io.mminfo(file)
    limits.check_shape(file.name, (n_cells, n_features), n_counts)
    limits.check_bytes(file, 4 * n_counts)
    with open_bytes(file) as stream:
        matrix = sparse.csr_array(scipy.io.mmread(stream, spmatrix=False).T)
    kinds = features[2].tolist() if features.shape[1] > 2 else []
    return matrix, cells[0].tolist(), features.iloc[:, :2].iloc[:, -1].tolist(), kinds


def _read_hdf5(path: Path) -> Counts:
    import h5py

    limits.check_hdf5(path)
    with h5py.File(path, "r") as file:
        groups = [
            g
            for g in file.values()
            if isinstance(g, h5py.Group) and {"barcodes", "indptr"} <= set(g)
        ]
        if len(groups) != 1:
            raise InputError(
                f"{path.name} is HDF5, but not one 10x count matrix. Save it as .h5ad or Parquet."
            )
        (group,) = groups
        n_features, n_cells = map(int, group["shape"][()])
        limits.check_shape(path.name, (n_cells, n_features), len(group["data"]))
        parts = tuple(group[key][()] for key in ("data", "indices", "indptr"))
        matrix = sparse.csr_array(parts, (n_cells, n_features))
        matrix.check_format()

        def words(key: str) -> list[str]:
            return group[key].asstr("utf-8")[()].tolist() if key in group else []

        features = words("features/name") or words("gene_names")  # the second is Cell Ranger 2's
        return matrix, words("barcodes"), features, words("features/feature_type")
