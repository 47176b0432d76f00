"""The Supervised Distribution Difference of Anand and Reddy (ECML PKDD 2011), as published."""
