"""Encoder pairs and features."""

PLUGINS = {
    "encoder": {
        "dense": "dcss_encoders.dense:DensePair",
    },
    "features": {
        "scale": "dcss_encoders.scaling:Scale",
        "pca": "dcss_encoders.pca:Pca",
    },
}
