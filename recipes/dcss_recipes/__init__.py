"""One recipe per domain."""

PLUGINS = {
    "recipe": {
        "images": "dcss_recipes.images:ImageRecipe",
        "vectors": "dcss_recipes.vectors:Vectors",
    },
}
