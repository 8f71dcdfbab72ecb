description: Every study that the models declare, each on its own datasets and horizons
ablations: all
