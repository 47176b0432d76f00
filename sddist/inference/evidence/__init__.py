"""What each comparison's own rows say. Nothing here looks at another location.

A comparison is one group against the reference in one location. `large` gives it a model of its
own, and `small` lends it the pooled one. Both end in `odds`.
"""
