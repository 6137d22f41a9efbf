import torch

from tellapart import ReaderModel
from tellapart.trainers.loop.backbone_settings import saving_cpu_time


def test_frozen_layers_give_what_autocast_would_and_the_model_is_left_as_it_was(backbone):
    model = ReaderModel.from_backbone(backbone()).eval()
    model.backbone.encoder.layer[0].requires_grad_(False)
    ids, before = torch.arange(5, 17).view(2, 6), {name: it.clone() for name, it in model.state_dict().items()}

    def states(bf16):
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            return model.encode(ids, torch.ones_like(ids))

    expected = states(True), states(False)
    with saving_cpu_time(model, 512):
        assert "forward" in vars(model.backbone.encoder.layer[0].output.dense)
        assert model.backbone.config._attn_implementation == "sdpa"
        torch.testing.assert_close((states(True), states(False)), expected, atol=0, rtol=0)
    with saving_cpu_time(model, 64):
        assert model.backbone.config._attn_implementation == "eager"
        torch.testing.assert_close(states(False), expected[1])
    assert model.backbone.config._attn_implementation == "sdpa"
    assert not any("forward" in vars(it) for it in model.modules())
    torch.testing.assert_close(model.state_dict(), before, atol=0, rtol=0)
