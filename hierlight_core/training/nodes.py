"""Train the classifier of an inner node, on the frozen trunk's features."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from hierlight_core.hierarchy.routing import Fork
from hierlight_core.networks.cascade import TOKENS, NodeClassifier
from hierlight_core.training.optimizer import Optimizer

BATCH = 256
EPOCHS = 2
MIN_STEPS = 60


def train_node(fork: Fork, features: Tensor, labels: Tensor, tokens: int = TOKENS) -> NodeClassifier:
    """Train on the examples of this node's own classes, relabelled by the child that holds them."""
    torch.manual_seed(0)
    outcomes = torch.from_numpy(fork.outcome_of)[labels]
    rows = (outcomes >= 0).nonzero()[:, 0]
    network = NodeClassifier(features.shape[1], fork.outcomes, tokens)
    if not len(rows):  # no example of any of its classes: say nothing
        for parameter in network.parameters():
            torch.nn.init.zeros_(parameter)
        return network.eval()
    optimizer = Optimizer(network, muon=False, rate=4e-3, weight_decay=0.05)
    steps = max(math.ceil(EPOCHS * len(rows) / BATCH), MIN_STEPS)
    for step in range(steps):
        batch = rows[torch.randint(len(rows), (BATCH,))]
        logits = network(functional.dropout(features[batch].float(), 0.1))
        optimizer.step(functional.cross_entropy(logits, outcomes[batch], label_smoothing=0.03), (step + 1) / steps)
    return network.eval()
