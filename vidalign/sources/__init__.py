"""An input is a name and a way to open it: files, folders, lists and buckets."""
