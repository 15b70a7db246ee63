"""`simwarp grade`: the grader starts a keeper for each submission, and that starts a worker."""
