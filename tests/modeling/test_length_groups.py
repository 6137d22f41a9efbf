import pytest
import torch

from tellapart import ReaderModel


@pytest.mark.parametrize("family", ["bert", "roberta", "mpnet"])
def test_a_cpu_skips_most_padding_and_gets_the_same_states_and_gradients(backbone, family):
    model = ReaderModel.from_backbone(backbone(family))
    torch.manual_seed(0)
    mask = (torch.arange(60) < torch.randint(3, 61, (50, 1))).long()
    ids = torch.randint(4, 600, mask.shape).where(mask.bool(), 1)
    weights, table = torch.randn(*mask.shape, 32) * mask[..., None], model.get_input_embeddings().weight
    at_once = model.backbone(input_ids=ids, attention_mask=mask).last_hidden_state * weights

    read = []
    model.get_input_embeddings().register_forward_hook(lambda _, given, __: read.append(given[0].numel()))
    in_groups = model.encode(ids, mask) * weights

    torch.testing.assert_close(in_groups, at_once, atol=1e-4, rtol=1e-4)
    gradients = [torch.autograd.grad(it.sum(), table)[0] for it in (in_groups, at_once)]
    torch.testing.assert_close(*gradients, atol=1e-2, rtol=1e-3)
    assert sum(read) < 0.7 * mask.numel()


def test_a_few_long_sequences_pad_no_short_ones_and_like_lengths_share_a_pass(backbone):
    model, shapes = ReaderModel.from_backbone(backbone()), []
    mask = (torch.arange(40) < torch.tensor([40, 40, *[12] * 40, *[11] * 40])[:, None]).long()
    model.get_input_embeddings().register_forward_hook(lambda _, given, __: shapes.append(given[0].shape))
    model.encode(5 * mask, mask)
    assert shapes == [(2, 40), (80, 12)]
