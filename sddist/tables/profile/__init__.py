"""The first pass: what each column holds, which are spare, and from that the codebook."""
