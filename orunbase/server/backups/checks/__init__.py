"""What `verify` checks. Each function here takes rows, and yields a sentence for each thing that is wrong."""
