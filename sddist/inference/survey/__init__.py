"""How weights, units and strata change a variance."""
