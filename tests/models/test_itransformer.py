from torch.testing import assert_close

from models.itransformer import ITransformer


def test_prediction_is_equivariant_to_channel_permutation(task, batch):
    model, order = ITransformer(ITransformer.Config(), task).eval(), [2, 0, 1]
    permuted = type(batch)(**vars(batch) | {"past": batch.past[..., order]})
    assert_close(model.predict(permuted), model.predict(batch)[..., order])
