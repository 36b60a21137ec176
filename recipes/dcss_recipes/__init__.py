"""One recipe per domain."""

PLUGINS = {
    "recipe": {
        "graph": "dcss_recipes.graph:GraphRecipe",
        "images": "dcss_recipes.images:ImageRecipe",
        "text": "dcss_recipes.text:Text",
        "timeseries": "dcss_recipes.timeseries:TimeSeries",
        "vectors": "dcss_recipes.vectors:Vectors",
    },
}
