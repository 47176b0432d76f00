from sddist.design.folds import content_hash, deal
from sddist.design.shards import shard_counts, shard_within

__all__ = ["content_hash", "deal", "shard_counts", "shard_within"]
