"""One recipe per domain."""

PLUGINS = {
    "recipe": {
        "vectors": "dcss_recipes.vectors:Vectors",
    },
}
