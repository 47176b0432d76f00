"""The second pass: from typed batches to records, with every row accounted for."""
