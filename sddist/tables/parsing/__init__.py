"""From text to numbers, dates, labels and missing values."""
