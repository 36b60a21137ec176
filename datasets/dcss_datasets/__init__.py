"""Readers for users' files, and bundled samples."""

PLUGINS = {
    "reader": {
        "labels": "dcss_datasets.labels:read_labels",
        "table": "dcss_datasets.tables:read_table",
    },
    "features": {
        "attributes": "dcss_datasets.graphs:Attributes",
        "channels": "dcss_datasets.series:Channels",
        "columns": "dcss_datasets.vectors:Columns",
        "levels": "dcss_datasets.images:Levels",
        "text-columns": "dcss_datasets.documents:TextColumns",
    },
    "sample": {
        "digits": "dcss_datasets.samples:digits",
    },
}
