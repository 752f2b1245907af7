"""What `fairviews benchmark` runs: methods by data sets by missing rates by seeds."""
