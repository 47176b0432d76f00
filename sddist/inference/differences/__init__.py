"""How a location's two sides' models differ, in every term: the evidence for the calibrated score.

`fits` fits the two cells of `pairs`. `likelihood` turns them into the likelihood of their gap, and
a test of it, which `design_effects` discounts for the way that the rows were collected. Nothing
here looks at another location.
"""
