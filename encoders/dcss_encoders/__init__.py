"""Encoder pairs, features and pretrainers."""

PLUGINS = {
    "encoder": {
        "cnn": "dcss_encoders.vision.pairs:CnnPair",
        "cnn1d": "dcss_encoders.series.pairs:Cnn1dPair",
        "dense": "dcss_encoders.dense:DensePair",
        "gae": "dcss_encoders.graphs.pair:GraphPair",
        "gru": "dcss_encoders.series.pairs:GruPair",
        "resnet": "dcss_encoders.vision.pairs:ResnetPair",
    },
    "features": {
        "checkpoint": "dcss_encoders.vision.checkpoints:Checkpoint",
        "convolutions": "dcss_encoders.series.convolutions:RandomConvolutions",
        "dinov2": "dcss_encoders.vision.extractors:Dinov2",
        "gradients": "dcss_encoders.vision.gradients:Gradients",
        "hf": "dcss_encoders.vision.extractors:HuggingFace",
        "moco": "dcss_encoders.vision.checkpoints:Moco",
        "neighbourhoods": "dcss_encoders.graphs.source:Neighbourhoods",
        "node-scale": "dcss_encoders.graphs.scaling:NodeScale",
        "pca": "dcss_encoders.pca:Pca",
        "pixels": "dcss_encoders.vision.pixels:Pixels",
        "resampled": "dcss_encoders.series.source:Resampled",
        "scale": "dcss_encoders.scaling:Scale",
        "series-scale": "dcss_encoders.series.source:SeriesScale",
        "simclr": "dcss_encoders.vision.checkpoints:Simclr",
        "smoothing": "dcss_encoders.graphs.smoothing:Smoothing",
        "timm": "dcss_encoders.vision.extractors:Timm",
        "torchvision": "dcss_encoders.vision.extractors:Torchvision",
    },
    "pretrainer": {
        "moco": "dcss_encoders.vision.contrastive:Moco",
        "simclr": "dcss_encoders.vision.contrastive:Simclr",
    },
}
