"""Ways to say what a cluster is."""

from tenfold._src.distribute.cluster import ClusterResolver, SimpleClusterResolver, TFConfigClusterResolver

__all__ = ["ClusterResolver", "SimpleClusterResolver", "TFConfigClusterResolver"]
