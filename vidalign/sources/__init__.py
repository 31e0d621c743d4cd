"""An input is a name and a way to open it: files, folders, lists and buckets. Nothing else asks which it is."""
