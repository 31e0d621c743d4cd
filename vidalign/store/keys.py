"""What follows from a video's key alone: its shard, and the name of its files."""

import hashlib


def in_shard(video: str, index: int, shards: int) -> bool:
    return int(digest(video), 16) % shards == index


def digest(video: str) -> str:
    return hashlib.sha256(video.encode()).hexdigest()[:24]
