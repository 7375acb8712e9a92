"""What `worker.py` needs to run icefront's jobs."""
