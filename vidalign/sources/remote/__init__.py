"""Files that are not on this machine: in a bucket, or on the disk of a cluster's driver."""
