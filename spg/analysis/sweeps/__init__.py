"""`spg sweep`: from a file to jobs, from jobs to results, from results to tables and curves."""
