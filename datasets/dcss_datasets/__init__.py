"""Readers for users' files, and bundled samples."""

PLUGINS = {
    "reader": {
        "labels": "dcss_datasets.labels:read_labels",
        "table": "dcss_datasets.tables:read_table",
    },
    "features": {
        "columns": "dcss_datasets.vectors:Columns",
    },
    "sample": {
        "digits": "dcss_datasets.samples:digits",
    },
}
