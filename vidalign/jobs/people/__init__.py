"""Who is who: choosing views, embedding them, grouping tracks into people, and naming those."""
