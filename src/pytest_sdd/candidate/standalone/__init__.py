"""Scripts that run outside the judge. They import the standard library and each other, nothing else."""
