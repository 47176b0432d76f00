from sddist.checkpoints import Arrays as Arrays
from sddist.checkpoints import Checkpoints as Checkpoints
