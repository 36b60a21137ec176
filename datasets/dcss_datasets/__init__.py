"""Readers for users' files, and bundled samples."""

PLUGINS = {
    "reader": {
        "answers": "dcss_datasets.answers:read_answers",
        "labels": "dcss_datasets.labels:read_labels",
        "table": "dcss_datasets.tables.table:read_table",
        "tables": "dcss_datasets.tables.table:open_tables",
    },
    "features": {
        "accounts": "dcss_datasets.series.items:Accounts",
        "attributes": "dcss_datasets.graphs.items:Attributes",
        "channels": "dcss_datasets.series.items:Channels",
        "columns": "dcss_datasets.tables.matrix:Columns",
        "levels": "dcss_datasets.images.reader:Levels",
        "text-columns": "dcss_datasets.text.documents:TextColumns",
    },
    "sample": {
        "digits": "dcss_datasets.samples:digits",
    },
}
