import pytest
import torch

from firth.neural.training.muon import Muon


@pytest.mark.parametrize("shape", [(24, 8), (8, 24)])
def test_muon_steps_as_pytorchs_does(shape):
    torch.manual_seed(0)
    ours = torch.ones(shape, requires_grad=True)
    theirs = torch.ones(shape, requires_grad=True)
    our_muon = Muon([ours], weight_decay=0.1)
    our_muon.param_groups[0]["lr"] = 0.1
    their_muon = torch.optim.Muon([theirs], lr=0.1, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    for gradient in torch.randn(5, *shape):
        ours.grad = gradient.clone()
        theirs.grad = gradient.clone()
        our_muon.step()
        their_muon.step()
    torch.testing.assert_close(ours, theirs, atol=0.01, rtol=0)
