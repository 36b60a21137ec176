"""Which columns of a table are clustered as vectors, and which only describe the clusters."""

import re
import shlex
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from dcss.errors import InputError, listing
from dcss_datasets.tables import columns, headings
from dcss_datasets.tables.schema import BY_THE_USER, EMBEDDING, Schema, clustered, having

LEAST_COMPONENTS = 32  # numbered columns of fractions that are taken for one vector
MOST_NAMED = 5000  # numbers, among which a few of other names make no difference
MOST_MIXED = 128  # numbers, beside which a category or a date would not be heard


def embedding_columns(table: pd.DataFrame, schema: Schema) -> list[object]:
    """A column of vectors, or one that is spread over dim0, dim1 and so on beside columns about it."""
    used = clustered(schema)
    if vectors := having(used, "vector"):
        return vectors[:1]
    numbers = having(used, "number", "yes/no")
    if len(numbers) < LEAST_COMPONENTS:
        return []
    is_alone = len(numbers) == len(used) and not having(schema, "text")
    if is_alone and len(numbers) > MOST_NAMED:
        return []
    stems = [headings.stem(name) for name in numbers]
    usual, count = Counter(stems).most_common(1)[0]
    parts = [name for name, stem in zip(numbers, stems, strict=True) if stem == usual]
    if count >= max(LEAST_COMPONENTS, 0.8 * len(numbers)) and not (is_alone and count == len(numbers)):
        head = table[parts[:LEAST_COMPONENTS]].head(20).to_numpy().ravel()
        if sum(bool(re.search(r"[.,]\d*[1-9]", str(cell))) for cell in head) > 0.9 * len(head):
            return parts
    return numbers if len(numbers) > MOST_MIXED and not is_alone else []


def weighed(table: pd.DataFrame, schema: Schema, weights: Mapping[str, float], is_chosen: bool) -> Schema:
    """With the user's weights. Unless the user has chosen the columns, an embedding stands alone."""
    schema, used = dict(schema), clustered(schema)
    if not is_chosen and (embedding := set(embedding_columns(table, schema))):
        for name in used.keys() - embedding:
            schema[name] = replace(schema[name], weight=0, remark="describes the clusters")
        if len({headings.stem(name) for name in embedding}) == 1:
            schema |= {name: replace(schema[name], remark=EMBEDDING) for name in embedding}
    for name, weight in weights.items():
        label = columns.named_column(table, name)
        if weight and (role := schema[label].role) in ("id", "text", "unused"):
            raise InputError(
                f"Column {name!r} has the role {role}, which takes no weight. "
                f"Give it another, as in the setting roles.{name}=category."
            )
        schema[label] = replace(schema[label], weight=weight, remark=BY_THE_USER)
    if not clustered(schema):
        raise _nothing_to_cluster(schema)
    return schema


def _nothing_to_cluster(schema: Schema) -> InputError:
    found = listing(f"{name} ({column.remark or column.role})" for name, column in schema.items())
    texts = having(schema, "text")
    advice = (
        f"To cluster the text, add --recipe text --column {shlex.quote(str(texts[0]))}"
        if texts
        else "To use one, give it a role, as in --role NAME=number or --role NAME=category"
    )
    return InputError(f"The table has no column to cluster; it has {found or 'no columns'}. {advice}.")
