"""Ways to say what a cluster is."""

from tenfold._src.distribute.cluster import (
    ClusterResolver as ClusterResolver,
    SimpleClusterResolver as SimpleClusterResolver,
    TFConfigClusterResolver as TFConfigClusterResolver,
)
