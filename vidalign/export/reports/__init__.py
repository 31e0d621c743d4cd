"""The report: what is gathered from each video, and the page that shows it."""
