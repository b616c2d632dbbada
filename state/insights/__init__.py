"""Whether CI is getting better: totals of runs, jobs and deployments, and the page that shows them."""
