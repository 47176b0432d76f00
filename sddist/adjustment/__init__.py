"""The terms and weights that are learned from the sample.

`terms` holds what was learned, and encodes any records by it. `training` prepares the sample, with
`winsorising` and `intercepts`. From that, `score` learns the risk score, with `trees`, and
`own_shapes` chooses further terms, with `cell_fits`. Both take their candidates from `shapes`.
"""
