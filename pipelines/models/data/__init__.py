"""The public data sets: their readers, licences and credits."""
