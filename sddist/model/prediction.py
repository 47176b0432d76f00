from sddist.paper.prediction import differences as differences
