"""From records to terms: the encoding, blocks of rows, whitening and the risk score."""
