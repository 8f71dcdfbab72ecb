import pytest
import torch

from bench.evaluation.sample_scores import score_samples


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_gpu_scores_match_cpu_scores():
    samples, targets = torch.randn(9, 100, 24, 3), torch.randn(9, 24, 3)
    gpu_scores = score_samples(samples.cuda(), targets.cuda())
    torch.testing.assert_close(gpu_scores, score_samples(samples, targets), check_device=False)
